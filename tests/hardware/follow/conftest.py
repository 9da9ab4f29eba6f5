import copy
from functools import cache

import numpy as np
import pytest

from hardware.follow.loop import Follower
from hardware.follow.settings import FollowSettings
from hardware.simulated.rig import SimulatedTime, simulated_devices
from hardware.simulated.runner import angles_of
from hardware.simulated.scene import Scene
from ml.tracking.motion import MotionDetector


@cache
def empty_scene(textured):
    return Scene([], seed=200, textured=textured)


class Bench:
    """A follower on the simulated rig, with every speed that it has sent."""

    def __init__(self, *things, textured=True, rig=None, detector=None, **settings):
        self.scene = copy.copy(empty_scene(textured))
        self.scene.things = list(things)
        self.clock = SimulatedTime()
        self.camera, self.mount = simulated_devices(self.clock, world=self.scene, **(rig or {}))
        detector = detector or MotionDetector(self.camera.lens)
        self.follower = Follower(self.mount, detector, FollowSettings(**settings))
        self.sent, drive = [], self.mount.drive
        self.mount.drive = lambda *speeds: (self.sent.append(speeds), drive(*speeds))

    def sights(self, seconds):
        return self.clock.run(self.follower, self.camera, seconds)

    def run(self, seconds):
        return list(self.sights(seconds))

    @property
    def pose(self):
        return self.camera.true_pose(self.clock())

    @property
    def mode(self):
        return self.follower.status().mode

    def error_deg(self, runner):
        return float(np.hypot(*(angles_of(runner.centre(self.clock())) - self.pose)))

    def events(self, *kinds):
        return [event for event in self.follower.take_events() if event.kind in kinds]


@pytest.fixture
def bench():
    return Bench
