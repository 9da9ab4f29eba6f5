"""The parameters of maps.detect. The web process loads this, so it imports nothing heavy."""

from ml.core.operation import InputFile, Params, param


class DetectParams(Params):
    points: InputFile | None = param(
        None,
        reads="points",
        title="Known crosses",
        help="Three or more crosses with their coordinates, not all in one line. With them, every "
        "cross becomes a control point.",
    )
    crs: str = param(
        "",
        title="Coordinate system",
        help="Of the known crosses, such as EPSG:2322. Empty: the one in their file, or none.",
    )
