"""Blur kernels. Each is square with an odd side, sums to 1, and has its weight centred."""

import math

import cv2
import numpy as np

_SAMPLES_PER_PX = 16


def motion_kernel(length_px: float, angle_deg: float) -> np.ndarray:
    """A straight, even movement, anticlockwise from the right as seen on a screen.

    The path is `length_px - 1` long, and pixels are 1 wide, so a level one of odd length is
    that many equal weights, as in MATLAB's `fspecial`.
    """
    half_px, angle = max(length_px - 1, 0) / 2, math.radians(angle_deg)
    reach = math.ceil(half_px)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    along = x * math.cos(angle) - y * math.sin(angle)
    across = x * math.sin(angle) + y * math.cos(angle)
    distance = np.hypot(across, np.maximum(np.abs(along) - half_px, 0))
    return _normalised(np.maximum(1 - distance, 0))


def disc_kernel(radius_px: float) -> np.ndarray:
    """Defocus: each pixel weighs as much as the disc covers of it."""
    radius_px = max(radius_px, 0.5)
    side = 2 * math.ceil(radius_px - 0.5) + 1
    at = (np.arange(side * _SAMPLES_PER_PX) + 0.5) / _SAMPLES_PER_PX - side / 2
    inside = at[:, None] ** 2 + at**2 <= radius_px**2
    return _normalised(inside.reshape(side, _SAMPLES_PER_PX, side, -1).sum(axis=(1, 3)))


def gaussian_kernel(sigma_px: float) -> np.ndarray:
    reach = math.ceil(3.5 * sigma_px)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma_px, 1e-3)) ** 2)
    return _normalised(np.outer(bell, bell))


def shake_kernel(rng: np.random.Generator, size_px: int) -> np.ndarray:
    """Simulated hand shake: a path with inertia and uneven speed, about `size_px` across."""
    steps = 64 * size_px
    time = np.linspace(0, 1, steps)[:, None]
    cycles = np.arange(1, 6) / 2
    sway = (rng.normal(size=(5, 2)) @ [1, 1j]) / cycles**1.5
    path = np.sin(2 * np.pi * (cycles * time + rng.random(5))) @ sway
    points = np.column_stack([path.imag, path.real])
    points -= points.mean(axis=0)
    points *= (size_px - 1) / np.ptp(points, axis=0).max()
    reach = math.ceil(np.abs(points).max())
    rows, columns = np.maximum(1 - np.abs(points.T[..., None] - np.arange(-reach, reach + 1)), 0)
    return _normalised(rows.T @ columns)


def blurred(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """The convolution of a float image, in its shape, with the borders reflected."""
    flipped = np.ascontiguousarray(kernel[::-1, ::-1], dtype=np.float32)
    anchor = ((kernel.shape[1] - 1) // 2, (kernel.shape[0] - 1) // 2)
    result = cv2.filter2D(image, -1, flipped, anchor=anchor, borderType=cv2.BORDER_REFLECT)
    return result.reshape(image.shape)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return (weights / weights.sum()).astype(np.float32)
