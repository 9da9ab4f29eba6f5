"""From where the camera should point to the speeds of its axes."""

import math

from hardware.devices import MountState
from hardware.follow.axes import Axes
from hardware.follow.settings import FollowSettings
from ml.tracking.view import Pose

ARRIVED_DEG = 0.25  # a little over one step

_REACTION_S = 0.03  # from a report to the effect of the command that answers it
_LIMIT_REACTION_S = 0.08
_BRAKING, _LIMIT_BRAKING = 0.85, 0.6  # the shares of the acceleration limit that plans count on
_GAIN = 24.0  # per second, with no smoothing
_STILL_DPS = 2.0


def within_reach(settings: FollowSettings, mount: MountState) -> FollowSettings:
    """With no more acceleration than the weaker motor has, since braking counts on it."""
    ramp_dps2 = min(map(abs, Axes.of(settings).to_camera(mount.acceleration_dps2)))
    if not 0 < ramp_dps2 < settings.max_acceleration_dps2:
        return settings
    return settings.model_copy(update={"max_acceleration_dps2": ramp_dps2})


def no_faster(speeds: Pose, top_dps: Pose) -> Pose:
    return Pose(*(_clip(s, -abs(top), abs(top)) for s, top in zip(speeds, top_dps, strict=True)))


def slackened(speeds: Pose, wanted: Pose) -> Pose:
    """`speeds`, less whatever must be shed on the way to `wanted`."""
    return Pose(*(_clip(s, min(w, 0), max(w, 0)) for s, w in zip(speeds, wanted, strict=True)))


def stopping_speed(room_deg: float, braking_dps2: float, reaction_s: float) -> float:
    """The speed from which an axis stops within `room_deg`, if it brakes after `reaction_s`."""
    lag_dps = braking_dps2 * reaction_s
    return math.sqrt(lag_dps**2 + 2 * braking_dps2 * max(room_deg, 0)) - lag_dps


def closing_speed(error_deg: float, settings: FollowSettings) -> float:
    """As fast as braking allows, and in proportion to the error at the end."""
    braking = _BRAKING * settings.max_acceleration_dps2
    gain = _GAIN * 0.15**settings.smoothing
    speed = min(stopping_speed(abs(error_deg), braking, _REACTION_S), gain * abs(error_deg))
    return math.copysign(speed, error_deg)


def towards(goal: Pose, pose: Pose, settings: FollowSettings) -> Pose | None:
    """The speeds that lead to `goal`, or None on arrival."""
    errors = [there - here for there, here in zip(goal, pose, strict=True)]
    if max(map(abs, errors)) <= ARRIVED_DEG:
        return None
    return Pose(*(closing_speed(e, settings) if abs(e) > ARRIVED_DEG else 0 for e in errors))


def within_travel(pose: Pose, settings: FollowSettings) -> Pose:
    return Pose(*(_clip(a, *ends) for a, ends in zip(pose, _travel(settings), strict=True)))


def limited(
    wanted: Pose,
    last: Pose,
    dt_s: float,
    pose: Pose | None,
    settings: FollowSettings,
    queue_s: float = 0.0,
) -> Pose:
    """`wanted` within every limit. Without a `pose`, the soft limits are not known."""
    change = settings.max_acceleration_dps2 * dt_s
    braking = _LIMIT_BRAKING * settings.max_acceleration_dps2
    speeds = []
    for axis, (low, high) in enumerate(_travel(settings)):
        speed = wanted[axis] if math.isfinite(wanted[axis]) else 0.0
        speed = _clip(speed, -settings.max_speed_dps, settings.max_speed_dps)
        if pose is not None:
            back = stopping_speed(pose[axis] - low, braking, _LIMIT_REACTION_S + queue_s)
            on = stopping_speed(high - pose[axis], braking, _LIMIT_REACTION_S + queue_s)
            speed = _clip(speed, -back, on)
        speeds.append(_clip(speed, last[axis] - change, last[axis] + change))
    return Pose(*speeds)


class Pursuit:
    """Matches the subject's speed, and closes the error on top of that.

    The dead zone only delays the start of a move, so it costs no lag behind a moving subject.
    """

    def __init__(self) -> None:
        self._awake = [False, False]

    def speeds(self, angles: Pose, speed_dps: Pose, pose: Pose, settings: FollowSettings) -> Pose:
        speeds = []
        for axis in (0, 1):
            error = angles[axis] - pose[axis]
            if abs(error) > settings.dead_zone_deg:
                self._awake[axis] = True
            elif abs(error) <= settings.dead_zone_deg / 2 and abs(speed_dps[axis]) < _STILL_DPS:
                self._awake[axis] = False
            speed = speed_dps[axis] + closing_speed(error, settings)
            speeds.append(speed if self._awake[axis] else 0.0)
        return Pose(*speeds)


def _travel(settings: FollowSettings) -> tuple[tuple[float, float], tuple[float, float]]:
    pan = settings.pan_min_deg, settings.pan_max_deg
    return pan, (settings.tilt_min_deg, settings.tilt_max_deg)


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
