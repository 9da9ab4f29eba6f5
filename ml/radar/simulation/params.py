from typing import Literal

from ml.core import limits
from ml.core.operation import Params, param

Solver = Literal["auto", "fdtd", "scattering"]


class SimulateParams(Params):
    traces: int = param(
        0,
        help="How many traces, like gprMax's -n. 0 is as many as fit, or 1 if no antenna steps.",
        ge=0,
        le=limits.SCENE_TRACES,
    )
    solver: Solver = param(
        "auto",
        help="fdtd takes any scene, and scattering takes small objects in flat soil. "
        "auto picks the faster one that applies.",
        advanced=True,
    )
