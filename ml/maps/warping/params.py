"""The parameters of maps.warp. The web process loads this, so it imports nothing heavy."""

from typing import Literal

from ml.core.operation import InputFile, param
from ml.maps.choices import TransformName
from ml.maps.files.kinds import POINT_KINDS
from ml.maps.scanparams import ScanParams
from ml.maps.systemparams import common_param, crs_param, output_crs_param

Resampling = Literal["nearest", "bilinear", "cubic", "lanczos"]
Compression = Literal["deflate", "lzw", "zstd", "jpeg", "none"]


class WarpParams(ScanParams):
    points: InputFile | None = param(
        None,
        reads=POINT_KINDS,
        title="Control points",
        help="In the scan's pixels. Empty: NAME.points among the inputs, or a TIFF's own GCPs.",
    )
    transform: TransformName = param("auto", help="How the scan is bent to the points.")
    crs: str = crs_param()
    output_crs: str = output_crs_param("the GeoTIFF")
    common: InputFile | None = common_param()
    resolution: float | None = param(
        None, gt=0, help="A pixel's side, in the output system's unit. Empty: as fine as the scan."
    )
    resampling: Resampling = param(
        "bilinear", advanced=True, help="Nearest keeps the scan's colours exactly."
    )
    compression: Compression = param(
        "deflate", help="JPEG is far smaller, and loses a little. The others lose nothing."
    )
    overviews: bool = param(False, help="Add reduced copies, for quick zooming in a GIS.")
    seed: int = param(0, ge=0, lt=2**32, advanced=True, help="Decides a network's start.")
