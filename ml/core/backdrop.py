"""A picture behind a figure."""

import base64
from typing import Any


def over_picture(jpeg: bytes, width: int, height: int, opacity: float = 1) -> dict[str, Any]:
    """A layout whose axes are the pixels of a picture, of which `jpeg` is a reduced copy."""
    source = "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
    place = {"xref": "x", "yref": "y", "x": 0, "y": 0, "sizex": width, "sizey": height}
    axis = {"showgrid": False, "zeroline": False, "constrain": "domain"}
    return {
        "height": 440,
        "showlegend": False,
        "images": [place | {"source": source, "layer": "below", "opacity": opacity}],
        "xaxis": axis | {"title": {"text": "x (px)"}, "range": [0, width]},
        "yaxis": axis | {"title": {"text": "y (px)"}, "range": [height, 0], "scaleanchor": "x"},
    }
