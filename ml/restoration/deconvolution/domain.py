"""A blurred image inside a larger periodic domain, on which blurring is a product of spectra.

Light from beyond the borders has reached the image, and clipped highlights hide their true level.
So the outside and the highlights are unknowns, not data (Reeves 2005; Almeida and Figueiredo 2013).
Arrays on the domain are float32 (channels, height, width).
"""

import numpy as np
from scipy import fft

WRAP_PX = 8  # free pixels between the reaches of opposite borders
_FLOOR = 0.01  # bounds the preconditioner, which would otherwise chase the lowest frequencies


class Domain:
    def __init__(self, image: np.ndarray, kernel: np.ndarray, saturated: np.ndarray) -> None:
        """`image` and the mask `saturated` are (height, width, channels)."""
        sides = image.shape[:2]
        self.shape = tuple(
            fft.next_fast_len(side + reach + WRAP_PX, real=True)
            for side, reach in zip(sides, kernel.shape, strict=True)
        )
        spare = [size - side for size, side in zip(self.shape, sides, strict=True)]
        padding = [(0, 0), *((gap // 2, gap - gap // 2) for gap in spare)]
        top, left = (gap // 2 for gap in spare)
        self.inside = np.s_[:, top : top + sides[0], left : left + sides[1]]
        self.observed = np.pad(np.moveaxis(image, 2, 0), padding, "edge")
        self.saturated = np.pad(np.moveaxis(saturated, 2, 0), padding)
        self.trusted = np.pad(~np.moveaxis(saturated, 2, 0), padding)
        spread = np.zeros(self.shape, np.float32)
        spread[: len(kernel), : kernel.shape[1]] = kernel
        self.transfer = fft.rfft2(np.roll(spread, [-(side // 2) for side in kernel.shape], (0, 1)))
        self.power = np.abs(self.transfer) ** 2

    def forget(self, unknown: np.ndarray) -> None:
        """Treat the pixels of a (height, width) mask as the outside is treated."""
        self.trusted[self.inside] &= ~unknown
        self.saturated[self.inside] &= ~unknown

    def filtered(self, planes: np.ndarray, response: np.ndarray) -> np.ndarray:
        spectrum = fft.rfft2(planes)
        spectrum *= response
        return fft.irfft2(spectrum, self.shape, overwrite_x=True)

    def blurred(self, planes: np.ndarray) -> np.ndarray:
        return self.filtered(planes, self.transfer)

    def roughness(self) -> np.ndarray:
        """The spectrum of the squared gradient."""
        rows, columns = fft.fftfreq(self.shape[0])[:, None], fft.rfftfreq(self.shape[1])
        return (4 * np.sin(np.pi * rows) ** 2 + 4 * np.sin(np.pi * columns) ** 2).astype(np.float32)

    def completed(self, planes: np.ndarray, penalty: np.ndarray | float, rounds: int) -> np.ndarray:
        """`planes` with the likeliest values where the data are not trusted, for a Gaussian prior.

        `penalty` is the spectrum of the noise over that of the sharp picture. This is conjugate
        gradients on the unknown values alone, preconditioned by their covariance.
        """
        weight = np.asarray(penalty / (self.power + penalty), np.float32)
        covariance = 1 / (weight + np.float32(_FLOOR) * weight.max())
        planes, unknown = planes.copy(), ~self.trusted
        gradient = self.filtered(planes, weight) * unknown
        direction, before = np.zeros_like(planes), np.inf
        for _ in range(rounds):
            smoothed = self.filtered(gradient, covariance) * unknown
            size = float(np.vdot(gradient, smoothed))
            if size < 1e-12:
                break
            direction *= size / before
            direction += smoothed
            bent = self.filtered(direction, weight) * unknown
            length = size / float(np.vdot(direction, bent))
            planes -= length * direction
            gradient -= length * bent
            before = size
        return planes

    def inverted(self, planes: np.ndarray, penalty: np.ndarray | float) -> np.ndarray:
        return self.filtered(planes, self.transfer.conj() / (self.power + penalty))

    def unexplained(self, expected: np.ndarray) -> np.ndarray:
        """The data less a blurred guess. A clipped pixel gives only a lower bound."""
        residual = self.observed - expected
        residual *= self.trusted | (self.saturated & (residual > 0))
        return residual

    def cropped(self, planes: np.ndarray) -> np.ndarray:
        """The image's own part, as (height, width, channels)."""
        return np.ascontiguousarray(np.moveaxis(planes[self.inside], 0, 2))
