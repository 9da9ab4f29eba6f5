"""The tracker's operation that needs a rig, as the interfaces see it."""

from collections.abc import Sequence

from hardware.follow.settings import Controller
from ml.core.context import Context
from ml.core.items import Item
from ml.core.operation import Params, param
from ml.core.result import Result
from ml.tracking.operations import study


class TrialParams(Params):
    controller: Controller = param(
        "continuous", help="Steer all the time, or move and then look again as the thesis does."
    )
    speed_kmh: float = param(
        8, ge=0.5, le=40, unit="km/h", title="Speed", help="The subject's top speed."
    )
    distance_m: float = param(
        4, ge=2, le=40, unit="m", title="Distance", help="From the camera to the track."
    )
    seed: int = param(0, ge=0, le=2**32 - 1, help="Chooses the scene, the clothes and the start.")
    duration_s: float = param(
        30, ge=1, le=600, unit="s", title="Duration", help="In simulated time."
    )
    start_off_deg: float = param(
        0,
        ge=0,
        le=90,
        unit="°",
        title="Offset at the start",
        help="How far from the subject the camera points at the start.",
    )
    watch_s: float = param(
        0,
        ge=0,
        le=10,
        unit="s",
        advanced=True,
        title="Time before the start",
        help="How long the camera runs before the start.",
    )
    video_delay_s: float = param(
        0.1,
        ge=0,
        le=1,
        unit="s",
        advanced=True,
        title="Video delay",
        help="From a frame's capture to its arrival.",
    )
    delay_error_s: float = param(
        0,
        ge=-0.5,
        le=0.5,
        unit="s",
        advanced=True,
        title="Error in the delay",
        help="What the follower wrongly adds to that.",
    )
    view_deg: float = param(
        55, ge=10, le=100, unit="°", advanced=True, title="Angle of view", help="The angle of view."
    )
    fps: float = param(25, ge=2, le=50, advanced=True, title="Frame rate", help="Frames a second.")
    noise: float = param(3, ge=0, le=20, advanced=True, help="The camera's noise, in grey levels.")
    track_m: float = param(
        10, ge=1, le=100, unit="m", advanced=True, title="Track length", help="The track's length."
    )
    turn_mps2: float = param(
        3,
        ge=0.1,
        le=20,
        unit="m/s²",
        advanced=True,
        title="Acceleration in turns",
        help="How hard the subject brakes and starts.",
    )


@study.operation("Test the follower in simulation")
def trial(inputs: Sequence[Item], params: TrialParams, context: Context) -> Result:
    """Follow a rendered runner with a simulated camera and motors, by motion alone. On target
    means within 5% of the frame's width from the middle, and a lock is 0.2 s of that."""
    from hardware.simulated.trial import run_trial

    return run_trial(params, context)
