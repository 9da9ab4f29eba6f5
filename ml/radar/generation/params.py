from typing import Any, Literal

from ml.core import limits
from ml.core.operation import Params, param


def _end(what: str, unit: str = "", **rules: Any) -> Any:
    """One end of a range."""
    return param(
        None, help=f"{what}. Unset, it is the preset's.", unit=unit, advanced=True, **rules
    )


class GenerateParams(Params):
    preset: Literal["benchmark", "thesis"] = param(
        "benchmark",
        help="benchmark: plastic wires against asphalt wires and stones, in uniform soil. "
        "thesis: metal wires among stones in uneven soil, on a 1 m line, which is far slower.",
    )
    count: int | None = param(
        None,
        help="How many scans. Unset, it is 120 for benchmark and 12 for thesis.",
        ge=1,
        le=limits.GENERATED_SCANS,
    )
    seed: int = param(0, help="The same seed gives the same scans.", ge=0, le=2**32 - 1)

    soil_permittivity_min: float | None = _end("Lowest permittivity of uniform soil", ge=1, le=81)
    soil_permittivity_max: float | None = _end("Highest permittivity of uniform soil", ge=1, le=81)
    soil_conductivity_min: float | None = _end("Lowest in uniform soil", "S/m", ge=0, le=5)
    soil_conductivity_max: float | None = _end("Highest in uniform soil", "S/m", ge=0, le=5)
    water_min: float | None = _end("Least water in uneven soil, by volume", "%", ge=0.1, le=50)
    water_max: float | None = _end("Most water in uneven soil, by volume", "%", ge=0.1, le=50)

    material: Literal["plastic", "metal"] | None = _end("What the target wire is made of")
    plastic_permittivity_min: float | None = _end("Lowest permittivity of plastic", ge=1, le=81)
    plastic_permittivity_max: float | None = _end("Highest permittivity of plastic", ge=1, le=81)
    radius_min: float | None = _end("Smallest radius of a wire", "m", ge=0.0015, le=0.05)
    radius_max: float | None = _end("Largest radius of a wire", "m", ge=0.0015, le=0.05)
    depth_min: float | None = _end("Least depth of an object's centre", "m", ge=0.004, le=0.45)
    depth_max: float | None = _end("Greatest depth of an object's centre", "m", ge=0.004, le=0.45)

    stone_permittivity_min: float | None = _end("Lowest permittivity of a stone", ge=1, le=81)
    stone_permittivity_max: float | None = _end("Highest permittivity of a stone", ge=1, le=81)
    stone_radius_min: float | None = _end("Smallest mean radius of a stone", "m", ge=0.004, le=0.05)
    stone_radius_max: float | None = _end("Largest mean radius of a stone", "m", ge=0.004, le=0.05)
    roughness_min: float | None = _end("Smallest ripple, over a stone's radius", ge=0, le=0.3)
    roughness_max: float | None = _end("Largest ripple, over a stone's radius", ge=0, le=0.3)

    clutter_min: int | None = _end("Fewest further objects in a scan", ge=0, le=50)
    clutter_max: int | None = _end("Most further objects in a scan", ge=0, le=50)
    noise_min: float | None = _end("Least standard deviation of the noise", "V/m", ge=0, le=1000)
    noise_max: float | None = _end("Most standard deviation of the noise", "V/m", ge=0, le=1000)
