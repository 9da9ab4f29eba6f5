"""Batches of clean patches with simulated noise, and what the network is told of that noise."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ml.restoration.denoiser.camera import camera_noise
from ml.restoration.denoiser.network import CAMERA, CLIPPED, FLAG, WHITE

PATCH_PX = 80
BATCH = 8
OVERSTATED_SHARE = 0.4  # of the batches


class Batch(NamedTuple):
    noisy: np.ndarray
    noise: np.ndarray
    clean: np.ndarray
    weight: np.ndarray  # evens out the errors of weak and strong noise
    overstated: bool  # the last patch is the one before it, with less noise than it is said to have


def draw_batch(
    rng: np.random.Generator,
    sources: Sequence[Sequence[np.ndarray]],
    channels: int,
    camera_share: float,
) -> Batch:
    """Each of `sources`, a list of uint8 RGB pictures, gives an equal part of the patches."""
    drawn: list[tuple[np.ndarray, np.ndarray, np.ndarray, float]] = []
    overstated = rng.random() < OVERSTATED_SHARE
    for index in rng.permutation(BATCH)[overstated:]:
        pictures = sources[index % len(sources)]
        from_camera = rng.random() < camera_share and len(drawn) < BATCH - 2 * overstated
        clean = _patch(rng, pictures, channels, soft=rng.random() < (0.85 if from_camera else 0.1))
        noisy, noise = (_camera if from_camera else _white)(rng, clean)
        strength = 255 * np.sqrt(np.mean((noisy - clean) ** 2))
        drawn.append((noisy, noise, clean, 255**2 / (strength + 3) ** 1.3))
    if overstated:
        drawn.append((_with_less_noise(rng, noisy, clean), *drawn[-1][1:]))
    parts = [np.array(part, np.float32) for part in zip(*drawn, strict=True)]
    return Batch(parts[0], parts[1], parts[2], parts[3], overstated)


def _with_less_noise(rng: np.random.Generator, noisy: np.ndarray, clean: np.ndarray) -> np.ndarray:
    share = 0.9 * rng.random()
    if rng.random() < 0.5:
        return clean + share * (noisy - clean)
    return camera_noise(rng, clean, 0.6 * share * float((noisy - clean).std()))


def _patch(
    rng: np.random.Generator, pictures: Sequence[np.ndarray], channels: int, soft: bool
) -> np.ndarray:
    """The busier of two tries, since empty sky teaches little. `soft` is as a full-size photo."""
    side = int(PATCH_PX / rng.uniform(1.2, 4)) if soft else PATCH_PX
    tries = []
    for _ in range(2):
        picture = pictures[int(rng.integers(len(pictures)))]
        top, left = rng.integers(np.array(picture.shape[:2]) - side + 1)
        tries.append(picture[top : top + side, left : left + side])
    cut = max(tries, key=lambda tried: np.diff(tried[::4, ::4, 1].astype(np.int16)).std())
    cut = np.rot90(cut[:: rng.choice([1, -1])], int(rng.integers(4)))
    patch: np.ndarray = np.ascontiguousarray(cut, np.float32) / 255
    if soft:
        patch = cv2.resize(patch, (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_CUBIC)
    if channels == 1:
        patch = patch @ rng.dirichlet((2, 4, 1)).astype(np.float32)[:, None]
    elif rng.random() < 0.3:
        patch = patch[..., rng.permutation(3)]
    gain = rng.uniform(0.4 if soft else 0.7, 1.4)
    patch = (patch - patch.mean()) * gain + patch.mean() + rng.normal(0, 0.06)
    return np.asarray(patch.clip(0, 1), np.float32)


def _white(rng: np.random.Generator, clean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sigma = (rng.uniform(10, 55) if rng.random() < 0.7 else np.exp(rng.uniform(0, 4.5))) / 255
    deviation = np.full((PATCH_PX, PATCH_PX, 1), sigma, np.float32)
    told = deviation[::2, ::2, 0]
    if rng.random() < 0.1:  # shot noise or speckle, whose strength is known only roughly
        deviation = deviation * (0.05 + 1.7 * clean.mean(2, keepdims=True)) ** rng.uniform(0.5, 1)
        told = cv2.GaussianBlur(deviation, (0, 0), 1.5)[::2, ::2]
    noisy = clean + deviation * rng.standard_normal(clean.shape, np.float32)
    noise = np.zeros((*told.shape, 3), np.float32)
    noise[..., WHITE] = told
    if rng.random() < 0.3:
        noisy, noise[..., CLIPPED] = noisy.clip(0, 1), FLAG
    return noisy, noise


def _camera(rng: np.random.Generator, clean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    noise = np.zeros((PATCH_PX // 2, PATCH_PX // 2, 3), np.float32)
    noise[..., [CAMERA, CLIPPED]] = FLAG
    if rng.random() < 0.05:  # it must also learn to leave a clean picture alone
        return clean, noise
    strength = rng.uniform(2, 9) if rng.random() < 0.6 else np.exp(rng.uniform(0, 3.6))
    return camera_noise(rng, clean, float(strength) / 255), noise
