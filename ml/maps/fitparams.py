"""The parameters of maps.fit. The web process loads this, so it imports nothing heavy."""

from typing import Literal

from ml.core.operation import InputFile, Params, param
from ml.maps.choices import PlaneName, TransformName
from ml.maps.systemparams import common_param, crs_param, output_crs_param


class FitParams(Params):
    transform: TransformName = param(
        "auto", help="Auto takes the simplest that predicts held-out points best."
    )
    crs: str = crs_param()
    tolerance: float | None = param(
        None,
        gt=0,
        help="The largest RMSE that passes, in the target's unit; in metres for degrees.",
    )
    probes: InputFile | None = param(
        None,
        reads="points table",
        title="Coordinates to transform",
        help="A list of x and y on the sheet, with or without names.",
    )
    source_list: InputFile | None = param(
        None,
        reads="points table",
        title="List to fit from",
        advanced=True,
        help="Of two lists with the same point names, the sheet's or the old one. Empty: their "
        "columns and numbers decide.",
    )
    split: Literal["all", "paper"] = param(
        "all",
        advanced=True,
        help="Fit all points, or keep one in seven as check points, like the paper's 10 of 70.",
    )
    output_crs: str = output_crs_param("the transformed list")
    common: InputFile | None = common_param()
    plane: PlaneName = param(
        "auto",
        advanced=True,
        help="Fit longitude and latitude on a local plane, or as degrees. Auto takes degrees for "
        "affine, poly2, poly3 and tps, as GDAL does.",
    )
    compare_networks: bool = param(
        False, advanced=True, help="Add both networks to the table of errors. It takes seconds."
    )
    seed: int = param(
        0, ge=0, lt=2**32, advanced=True, help="Decides the check points and a network's start."
    )
