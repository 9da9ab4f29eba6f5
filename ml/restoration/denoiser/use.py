"""Denoising an image, or a tile of one, with the shipped weights or a user's own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from ml.restoration.denoiser.network import CAMERA, CLIPPED, FLAG, STRIDE_PX, WHITE, Network
from ml.restoration.denoiser.stored import shipped

MARGIN_PX = 32  # tiles that overlap by this much show no seam


@dataclass(frozen=True)
class Denoiser:
    """Images are float32 (height, width, 1 or 3) with white at 1. Answers are not clipped."""

    network: Callable[[int], Network] = shipped  # for a number of channels

    def white(
        self, image: np.ndarray, sigma: float | np.ndarray, clipped: bool = False
    ) -> np.ndarray:
        """Remove white Gaussian noise. `sigma` is a number, or a smooth (height, width) map.

        `clipped` says that the noisy values were cut off at black and white, as in a PNG.
        """
        return self._run(image, {WHITE: sigma, CLIPPED: FLAG * clipped})

    def camera(self, image: np.ndarray) -> np.ndarray:
        """Remove correlated, signal-dependent or compressed noise of unknown strength."""
        return self._run(image, {CAMERA: FLAG, CLIPPED: FLAG})

    def _run(self, image: np.ndarray, told: dict[int, float | np.ndarray]) -> np.ndarray:
        height, width, channels = image.shape
        padding = ((0, -height % STRIDE_PX), (0, -width % STRIDE_PX))
        noisy = np.pad(image.astype(np.float32, copy=False), (*padding, (0, 0)), "reflect")
        noise = np.zeros((len(noisy) // 2, noisy.shape[1] // 2, 3), np.float32)
        for plane, value in told.items():
            noise[..., plane] = (
                np.pad(value, padding, "edge")[::2, ::2] if np.ndim(value) else value
            )
        with torch.inference_mode():
            clean = self.network(channels)(*(torch.from_numpy(a[None]) for a in (noisy, noise)))
        return np.asarray(clean[0, :height, :width])
