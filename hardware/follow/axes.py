"""Between the motors' angles and the camera's, however the rig was put together."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hardware.follow.settings import FARTHEST_PAN_DEG, FARTHEST_TILT_DEG, FollowSettings
from ml.tracking.pose import Pose


class Axes(NamedTuple):
    """The camera's degrees for one of the motor that pans it, and of the one that tilts it."""

    pan: float = 1.0
    tilt: float = 1.0
    swapped: bool = False

    @classmethod
    def of(cls, settings: FollowSettings) -> "Axes":
        tilt = -settings.tilt_scale if settings.flip_tilt else settings.tilt_scale
        return cls(-1.0 if settings.flip_pan else 1.0, tilt, settings.swap_axes)

    def to_camera(self, motors: Pose) -> Pose:
        pan, tilt = motors[::-1] if self.swapped else motors
        return Pose(pan * self.pan, tilt * self.tilt)

    def to_motors(self, camera: Pose) -> Pose:
        pan, tilt = camera.pan_deg / self.pan, camera.tilt_deg / self.tilt
        return Pose(tilt, pan) if self.swapped else Pose(pan, tilt)


def same_place(pose: Pose, before: FollowSettings, after: FollowSettings) -> Pose:
    """What `pose` is called once the axes have changed."""
    if Axes.of(before) == Axes.of(after):
        return pose
    moved = Axes.of(after).to_camera(Axes.of(before).to_motors(pose))
    return Pose(*(round(angle, 3) + 0.0 for angle in moved))  # the sum clears a negative zero


def changed(before: FollowSettings, changes: Mapping[str, Any]) -> FollowSettings:
    """Soft limits that `changes` does not name stay where they were on the motors."""
    kept = before.model_dump(exclude_unset=True)
    after = FollowSettings.model_validate({**kept, **changes})
    if Axes.of(before) == Axes.of(after):
        return after
    low = same_place(Pose(before.pan_min_deg, before.tilt_min_deg), before, after)
    high = same_place(Pose(before.pan_max_deg, before.tilt_max_deg), before, after)
    farthest = {"pan": FARTHEST_PAN_DEG, "tilt": FARTHEST_TILT_DEG}
    for (axis, most_deg), *ends in zip(farthest.items(), low, high, strict=True):
        kept[f"{axis}_min_deg"] = max(min(ends), -most_deg)
        kept[f"{axis}_max_deg"] = min(max(ends), most_deg)
    return FollowSettings.model_validate({**kept, **changes})
