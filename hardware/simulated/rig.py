"""Puts the simulated devices together, and runs a follower on them in simulated time."""

from collections.abc import Iterator
from pathlib import Path

from hardware.follow.axes import Axes
from hardware.follow.loop import Follower
from hardware.follow.status import Sight
from hardware.simulated.camera import SimulatedCamera, World
from hardware.simulated.mount import Clock, SimulatedMount
from hardware.simulated.runner import Runner
from hardware.simulated.scene import Pillar, Scene
from hardware.simulated.window import VideoWorld
from ml.tracking.view import Lens, Pose

STEER_HZ = 50

# What the console shows at first.
PARK = (
    Runner(speed_kmh=4, distance_m=5, track_m=8),
    Runner(7, 8, 12, phase=0.65, shirt=(40, 190, 235), trousers=(50, 50, 50)),
    Pillar(right_m=2.4, distance_m=4, width_m=0.35),
)


def simulated_devices(
    clock: Clock,
    video: Path | None = None,
    *,
    world: World | None = None,
    view_deg: float = 55,
    fps: float | None = None,
    delay_s: float = 0.1,
    noise: float = 3.0,
    axes: Axes | None = None,
    start: Pose | None = None,
    seed: int = 0,
) -> tuple[SimulatedCamera, SimulatedMount]:
    """A rig before `world`, a `video` or the park. `clock` is `time.monotonic` for real time.

    A video is seen through a window of half its size, at its own frame rate unless `fps` is given.
    """
    world = world or (VideoWorld(video, view_deg, fps=fps) if video else Scene(PARK, seed))
    lens = Lens(640, 480, view_deg)
    if isinstance(world, VideoWorld):
        lens, fps = world.lens, fps or world.fps
    mount = SimulatedMount(clock, start)
    camera = SimulatedCamera(clock, mount, world, lens, fps or 25, delay_s, noise, axes, seed)
    return camera, mount


class SimulatedTime:
    """A clock that moves only while `run` is iterated."""

    def __init__(self) -> None:
        self._ticks, self._number = 0, -1

    def __call__(self) -> float:
        return self._ticks / STEER_HZ

    def run(self, follower: Follower, camera: SimulatedCamera, seconds: float) -> Iterator[Sight]:
        """Go on for `seconds`, and give what each frame showed. Commands may come in between."""
        for _ in range(round(seconds * STEER_HZ)):
            if frame := camera.read(self._number, 0):
                self._number = frame.number
                yield follower.see(frame)
            follower.steer(self())
            self._ticks += 1
