"""Simulated camera noise: signal-dependent, correlated between neighbours, and compressed."""

import cv2
import numpy as np

from ml.restoration.steps import as_pixels

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def camera_noise(rng: np.random.Generator, clean: np.ndarray, strength: float) -> np.ndarray:
    """`clean` (height, width, channels) with noise whose deviation is `strength` before JPEG."""
    colour = np.broadcast_to(clean, (*clean.shape[:2], 3))
    noise = _from_sensor(rng, colour) if rng.random() < 0.7 else _plain(rng, colour)
    luma = (noise @ _LUMA)[..., None]
    chroma = noise - luma
    if rng.random() < 0.7:  # as a camera's own noise reduction leaves it: in soft blotches
        radius = rng.uniform(0.5, 4)
        chroma = cv2.GaussianBlur(chroma, (0, 0), radius) * rng.uniform(0.5, 1 + radius)
    if rng.random() < 0.6:
        radius = rng.uniform(0.3, 1.3)
        luma = cv2.GaussianBlur(luma, (0, 0), radius)[..., None] * (1 + radius)
    if rng.random() < 0.4:  # sharpened
        luma = luma + rng.random() * (luma - cv2.GaussianBlur(luma, (0, 0), 1.5)[..., None])
    noise = luma + chroma if clean.shape[2] == 3 else luma
    if rng.random() < 0.5:  # that reduction spares edges, and so leaves their noise
        edges = cv2.GaussianBlur(np.abs(cv2.Laplacian(colour @ _LUMA, -1, ksize=3)), (0, 0), 2)
        noise = noise * (rng.uniform(0.2, 0.7) + np.tanh(edges / rng.uniform(0.03, 0.2)))[..., None]
    noisy = clean + noise * (strength / max(float(noise.std()), 1e-9))
    stored = as_pixels(noisy)
    for chance, lowest in ((0.75, 70), (0.35, 60)):  # by the camera, and again by an editor
        if rng.random() < chance:
            stored = _compressed(rng, stored, int(rng.integers(lowest, 99)))
    return stored.astype(np.float32) / 255


def _plain(rng: np.random.Generator, clean: np.ndarray) -> np.ndarray:
    noise = rng.standard_normal(clean.shape, np.float32)
    return noise[..., :1].repeat(3, 2) if rng.random() < 0.15 else noise


def _from_sensor(rng: np.random.Generator, clean: np.ndarray) -> np.ndarray:
    """Shot and read noise behind a Bayer filter, through white balance, saturation and gamma."""
    linear = clean.clip(0, 1) ** 2.2
    mosaic = rng.standard_normal(clean.shape[:2], np.float32) * 4000 + 32768
    spread = cv2.demosaicing(mosaic.clip(0, 65535).astype(np.uint16), cv2.COLOR_BayerBG2RGB_EA)
    gains = np.array([rng.uniform(1.2, 2.4), 1, rng.uniform(1.2, 2.4)], np.float32)
    floor = float(10 ** rng.uniform(-3, -1))
    noise = (spread.astype(np.float32) - 32768) * np.sqrt(gains * (linear + gains * floor))
    noise += rng.uniform(0, 0.8) * (noise - (noise @ _LUMA)[..., None])
    return np.asarray(noise * (linear + 0.01) ** -rng.uniform(0.45, 0.85), np.float32)


def _compressed(rng: np.random.Generator, pixels: np.ndarray, quality: int) -> np.ndarray:
    """Through JPEG, with its blocks anywhere, as after a crop."""
    top, left = rng.integers(16, size=2).tolist()
    padded = cv2.copyMakeBorder(pixels, top, 0, left, 0, cv2.BORDER_REFLECT)
    sampling = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality]
    settings += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling[int(rng.random() < 0.25)]]
    _, file = cv2.imencode(".jpg", np.atleast_3d(padded)[..., ::-1], settings)
    decoded = np.asarray(cv2.imdecode(file, cv2.IMREAD_UNCHANGED))
    return np.atleast_3d(decoded)[top:, left:, ::-1]
