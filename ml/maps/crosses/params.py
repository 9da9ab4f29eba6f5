"""The parameters of maps.detect. The web process loads this, so it imports nothing heavy."""

from ml.core.operation import InputFile, param
from ml.maps.files.kinds import POINT_KINDS
from ml.maps.scanparams import ScanParams


class DetectParams(ScanParams):
    points: InputFile | None = param(
        None,
        reads=POINT_KINDS,
        title="Known crosses",
        help="Three or more crosses with their coordinates, not all in one line. With them, every "
        "cross becomes a control point.",
    )
    crs: str = param(
        "",
        title="Coordinate system",
        help="Of the known crosses, such as EPSG:2322. Empty: the one in their file, or none.",
    )
