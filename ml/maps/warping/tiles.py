"""Resampling a scan into one tile of the output."""

import cv2
import numpy as np

from ml.formats.images import Picture
from ml.formats.rasters import white_level
from ml.maps.warping.lookup import spread
from ml.maps.warping.params import Resampling

_KERNELS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}
_MARGIN_PX = 10  # the widest kernel and the widest blur together
_BLUR_FROM = 1.1


class Sampler:
    """Where the output is coarser than the scan, thin lines fade and do not break up."""

    def __init__(self, scan: Picture, shrink: tuple[float, float], resampling: Resampling) -> None:
        self._kernel = _KERNELS[resampling]
        self._size = np.array(scan.pixels.shape[1::-1])
        self._factor = np.maximum(1, np.array(shrink) // 1.5)
        left = np.array(shrink) / self._factor
        # With bilinear's own sixth, the variance of the tent that GDAL widens when it shrinks.
        self._sigma = np.sqrt(np.where(left > _BLUR_FROM, left**2 - 1, 0) / 6)
        if resampling == "nearest":
            self._factor, self._sigma = np.ones(2), np.zeros(2)
        self._pixels = self._reduced(scan.pixels)
        self._alpha = None if scan.alpha is None else self._reduced(scan.alpha)

    def _reduced(self, plane: np.ndarray) -> np.ndarray:
        if (self._factor == 1).all():
            return plane
        fx, fy = 1 / self._factor
        return cv2.resize(plane, None, fx=fx, fy=fy, interpolation=cv2.INTER_AREA)

    def tile(self, nodes: np.ndarray) -> np.ndarray | None:
        """Colours, then alpha, for a lattice of places in the scan. None if it is all collar."""
        inside = self._inside(nodes)
        if inside is not None and not inside.any():
            return None
        places = np.nan_to_num(nodes) / self._factor
        # remap takes sides under 32767, and float32 is only fine enough near its origin. So it
        # gets a window of the scan, and places within that.
        limit = np.array(self._pixels.shape[1::-1])
        known = places[np.isfinite(nodes[..., 0])]
        low = np.clip(known.min(axis=0) - _MARGIN_PX, 0, limit - 1).astype(int)
        high = np.clip(known.max(axis=0) + _MARGIN_PX, low + 1, limit).astype(int)
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        xs, ys = (spread(places[..., axis] - low[axis] - 0.5) for axis in (0, 1))
        pixels = self._pixels[window]
        if pixels.ndim == 3:  # four channels also remap faster than three
            tile = self._remap(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), xs, ys)
        else:
            grey = self._remap(pixels, xs, ys)
            tile = cv2.merge([grey, np.full_like(grey, white_level(grey))])
        if self._alpha is not None:
            tile[..., -1] = self._remap(self._alpha[window], xs, ys)
        if inside is not None:
            tile[..., -1] *= inside
        return tile

    def _inside(self, nodes: np.ndarray) -> np.ndarray | None:
        """Which pixels are on the scan. None if all are."""
        if ((nodes >= 0) & (nodes <= self._size)).all():
            return None
        xs, ys = (spread(np.nan_to_num(nodes[..., axis])) for axis in (0, 1))
        inside = (xs >= 0) & (xs < self._size[0]) & (ys >= 0) & (ys < self._size[1])
        unknown = np.isnan(nodes[..., 0])
        return inside & (spread(unknown) == 0) if unknown.any() else inside

    def _remap(self, window: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        if self._sigma.any():
            across, down = (_blur(sigma) for sigma in self._sigma)
            window = cv2.sepFilter2D(window, -1, across, down, borderType=cv2.BORDER_REPLICATE)
        return cv2.remap(window, xs, ys, self._kernel, borderMode=cv2.BORDER_REPLICATE)


def _blur(sigma: float) -> np.ndarray:
    """Three-tap passes, whose variances add up exactly. A sampled Gaussian this narrow does not."""
    passes = int(np.ceil(2 * sigma**2))
    kernel = np.ones(1)
    for _ in range(passes):
        side = sigma**2 / passes / 2
        kernel = np.convolve(kernel, [side, 1 - 2 * side, side])
    return kernel
