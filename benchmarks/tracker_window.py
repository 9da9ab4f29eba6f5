"""Each person of an annotated video, followed in closed loop through a window of half its size."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hardware.follow.loop import Follower
from hardware.follow.settings import FollowSettings
from hardware.follow.status import Sight, on_target
from hardware.simulated.rig import SimulatedTime, simulated_devices
from hardware.simulated.window import VideoWorld
from ml.tracking.detection import Detector
from ml.tracking.mot import corners, overlaps
from ml.tracking.view import Lens, Pose

VIEW_DEG = 55
SAME_OVERLAP = 0.3
WATCH_FRAMES = 7  # before a person comes, in which the motion detector learns the background


class Outcome(NamedTuple):
    """Counts of frames."""

    in_reach: int
    followed: int
    on_target: int


class LateWorld(VideoWorld):
    """It begins `skipped` frames into the video."""

    skipped = 0

    def view(self, lens: Lens, pose: Pose, time_s: float) -> np.ndarray:
        return super().view(lens, pose, time_s + self.skipped / self.fps)


def follow_person(
    video: Path,
    fps: float,
    person: np.ndarray,
    detector: Callable[[Lens], Detector],
    draws: bool = False,
    seed: int = 0,
) -> Outcome:
    """`person` are true rows. They aim the camera at first, place one click or box, and score."""
    world = LateWorld(video, VIEW_DEG, fps=fps)
    boxes = corners(person).reshape(-1, 2, 2)
    inside = ((boxes.mean(axis=1) >= 0) & (boxes.mean(axis=1) <= world.size)).all(axis=1)
    truth = dict(zip(person[inside, 0].astype(int).tolist(), boxes[inside], strict=True))
    if not truth:
        return Outcome(0, 0, 0)
    world.skipped = max(min(truth) - 1 - WATCH_FRAMES, 0)
    clock, start = SimulatedTime(), Pose(*world.angles(truth[min(truth)].mean(axis=0)))
    camera, mount = simulated_devices(clock, world=world, start=start, seed=seed)
    pan, tilt = world.angles(world.size * (1, 0))
    settings = FollowSettings(
        pan_min_deg=-pan, pan_max_deg=pan, tilt_min_deg=-tilt, tilt_max_deg=tilt
    )
    follower = Follower(mount, detector(camera.lens), settings)
    chosen, followed, centred = False, 0, 0
    for sight in clock.run(follower, camera, (max(truth) - world.skipped) / fps + camera.delay_s):
        true = truth.get(world.skipped + sight.number + 1)
        if true is None:
            continue
        (left, top), (right, bottom) = true
        x, y = true.mean(axis=0)
        sides = world.angles(np.array([[left, y], [x, top], [right, y], [x, bottom], [x, y]]))
        shown = camera.lens.pixels(sides, camera.true_pose(sight.number / fps))
        box, (x, y) = shown[range(4), (0, 1, 0, 1)], shown[4]
        if not (0 <= x <= camera.lens.width and 0 <= y <= camera.lens.height):
            continue
        fits = _fits(sight, box)
        followed += sight.followed in fits
        centred += on_target(camera.lens, x, y)
        whole = (true >= 0).all() and (true <= world.size).all()
        if not chosen and draws and whole:
            follower.follow_box(sight.number, box.tolist())
            chosen = True
        elif not chosen and not draws and fits:
            follower.follow(max(fits, key=fits.__getitem__))
            chosen = True
    return Outcome(len(truth), followed, centred)


def _fits(sight: Sight, box: np.ndarray) -> dict[int, float]:
    """The tracks that lie on `box`, with their overlaps."""
    found = overlaps(box[None], np.reshape([track.box for track in sight.tracks], (-1, 4)))[0]
    return {t.id: fit for t, fit in zip(sight.tracks, found, strict=True) if fit >= SAME_OVERLAP}
