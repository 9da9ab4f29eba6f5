"""What an operator may set. The web process validates these, so nothing heavy is imported."""

from typing import Annotated, Literal, Self

from pydantic import StringConstraints, model_validator

from ml.core.operation import Params, param

Controller = Literal["continuous", "paper"]
ClassName = Annotated[str, StringConstraints(max_length=100)]

# The settings that a calibration finds.
CALIBRATED = (
    *("view_deg", "tilt_scale", "video_delay_s"),
    *("swap_axes", "flip_pan", "flip_tilt", "axes_confirmed"),
)
FARTHEST_PAN_DEG, FARTHEST_TILT_DEG = 720, 85


class FollowSettings(Params):
    controller: Controller = param(
        "continuous",
        title="Controller",
        help="Steer all the time, or move and then look again as the thesis does.",
    )
    classes: tuple[ClassName, ...] = param(
        (),
        max_length=100,
        title="Classes",
        help="The classes to track, or all. None means people, if the detector knows them.",
    )
    dead_zone_deg: float = param(
        0.5,
        ge=0,
        le=20,
        unit="°",
        title="Dead zone",
        help="A camera at rest ignores errors up to this.",
    )
    smoothing: float = param(
        0.3,
        ge=0,
        le=1,
        title="Smoothing",
        help="0 answers fastest, and 1 gives the calmest picture.",
    )
    max_speed_dps: float = param(
        180, ge=1, le=720, unit="°/s", title="Top speed", help="The speed limit."
    )
    max_acceleration_dps2: float = param(
        720,
        ge=10,
        le=5000,
        unit="°/s²",
        title="Top acceleration",
        help="The acceleration limit, unless the mount's own is lower.",
    )
    jog_speed_dps: float = param(
        40, ge=1, le=180, unit="°/s", title="Jog speed", help="The speed of a full jog."
    )
    pan_min_deg: float = param(
        -170,
        ge=-FARTHEST_PAN_DEG,
        le=0,
        unit="°",
        title="Left limit",
        help="The soft limit to the left.",
    )
    pan_max_deg: float = param(
        170,
        ge=0,
        le=FARTHEST_PAN_DEG,
        unit="°",
        title="Right limit",
        help="The soft limit to the right.",
    )
    tilt_min_deg: float = param(
        -30,
        ge=-FARTHEST_TILT_DEG,
        le=0,
        unit="°",
        title="Lower limit of tilt",
        help="The soft limit downwards.",
    )
    tilt_max_deg: float = param(
        45,
        ge=0,
        le=FARTHEST_TILT_DEG,
        unit="°",
        title="Upper limit of tilt",
        help="The soft limit upwards.",
    )
    coast_s: float = param(
        1.0,
        ge=0,
        le=5,
        unit="s",
        title="Coasting time",
        help="How long to keep moving with a subject who is hidden.",
    )
    wait_s: float = param(
        3.0,
        ge=0,
        le=600,
        unit="s",
        title="Waiting time",
        help="How long to wait then, for the subject to come back.",
    )
    go_home: bool = param(True, title="Return to zero", help="Return to zero after that wait.")
    subject_height_m: float = param(
        1.72,
        ge=0.01,
        le=50,
        unit="m",
        title="Subject height",
        help="The subject's height, which gives its distance.",
    )
    view_deg: float = param(
        55,
        ge=1,
        le=150,
        unit="°",
        advanced=True,
        title="Angle of view",
        help="The angle of view across the picture.",
    )
    tilt_scale: float = param(
        1,
        ge=0.1,
        le=10,
        advanced=True,
        title="Tilt scale",
        help="The camera's tilt for a degree of its motor.",
    )
    video_delay_s: float = param(
        0.1,
        ge=0,
        le=2,
        unit="s",
        advanced=True,
        title="Video delay",
        help="From a frame's capture to its arrival.",
    )
    swap_axes: bool = param(
        False, advanced=True, title="Swap axes", help="The first motor tilts; the second pans."
    )
    flip_pan: bool = param(
        False, advanced=True, title="Reverse pan", help="Forwards turns the camera to the left."
    )
    flip_tilt: bool = param(
        False, advanced=True, title="Reverse tilt", help="Forwards turns the camera downwards."
    )
    axes_confirmed: bool = param(
        False,
        advanced=True,
        title="Axes confirmed",
        help="A jog turns the picture the right way. A real rig needs this.",
    )

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.pan_min_deg == self.pan_max_deg and self.tilt_min_deg == self.tilt_max_deg:
            raise ValueError("The soft limits leave no room to move. Widen pan or tilt.")
        return self
