"""How a real mount is built and where it is plugged in. The defaults are the thesis's rig."""

from typing import Literal, Self

from pydantic import model_validator

from ml.core import limits
from ml.core.operation import Params, param


class MountConfig(Params):
    board: Literal["uno", "grbl"] = param("uno", help="Mercek's Uno firmware, or stock GRBL 1.1.")
    port: str = param(min_length=1, help="The serial port, such as /dev/ttyACM0 or COM3.")
    motor_steps: int = param(200, ge=1, le=10_000, help="Full steps in one turn of a motor.")
    microsteps: int = param(8, ge=1, le=256, help="As set on the drivers' switches.")
    pan_gearing: float = param(1, ge=0.1, le=1000, help="Motor turns for one turn in pan.")
    tilt_gearing: float = param(1, ge=0.1, le=1000, help="Motor turns for one turn in tilt.")
    top_speed_dps: float = param(
        180, ge=1, le=2000, unit="°/s", help="The mount never turns faster."
    )
    acceleration_dps2: float = param(
        720, ge=1, le=20_000, unit="°/s²", help="The ramp. GRBL uses its own $120 and $121."
    )
    end_switches: bool = param(False, help="Whether the Uno has end switches to home against.")
    homing_dps: float = param(20, ge=1, le=90, unit="°/s", help="The Uno's speed while homing.")
    pan_switch_deg: float = param(
        -90, ge=-360, le=360, unit="°", help="The pan at which homing ends."
    )
    tilt_switch_deg: float = param(
        -30, ge=-360, le=360, unit="°", help="The tilt at which homing ends."
    )

    @property
    def steps_per_deg(self) -> tuple[float, float]:
        motor = self.motor_steps * self.microsteps / 360
        return motor * self.pan_gearing, motor * self.tilt_gearing

    @model_validator(mode="after")
    def _within_the_boards_reach(self) -> Self:
        fastest_dps = limits.UNO_STEPS_PER_S / max(self.steps_per_deg)
        if self.board == "uno" and self.top_speed_dps > fastest_dps:
            raise ValueError(
                f"The Uno makes at most {limits.UNO_STEPS_PER_S} steps a second, which is "
                f"{fastest_dps:.1f}°/s here. Lower top_speed_dps or microsteps."
            )
        return self
