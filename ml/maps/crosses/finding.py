"""From a scan to its grid crosses."""

import numpy as np

from ml.maps.crosses.found import Crosses


def find_crosses(image: np.ndarray, threads: int = 1) -> Crosses:
    """The grid crosses of a (height, width) or (height, width, bands) scan; none without a grid."""
    raise NotImplementedError
