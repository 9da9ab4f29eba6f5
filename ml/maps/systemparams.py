"""The parameters that maps.fit and maps.warp share, on coordinate systems."""

from typing import Any

from ml.core.operation import param


def crs_param() -> Any:
    return param(
        "",
        title="Coordinate system",
        help="Of the points, such as EPSG:2322. Empty: the one in their file, or none.",
    )


def output_crs_param(output: str) -> Any:
    return param(
        "",
        title="Output system",
        advanced=True,
        help=f"Another coordinate system for {output}. Empty: that of the points.",
    )


def common_param() -> Any:
    return param(
        None,
        reads="points table",
        title="Common points",
        advanced=True,
        help="Known in both systems, for a Helmert step. Empty: the best published step.",
    )
