"""What a frozen backbone sees in a photo: the whole, and the plants in it."""

import threading

import numpy as np
import torch
from torch.nn import functional

from ml.crops.colour import chromatic
from ml.crops.default.views import PATCH_PX, View, balanced
from ml.learning.backbones import BACKBONES, backbone_in, normalised
from ml.learning.loop import fast_dtype

# In a balanced picture, a pixel counts as plant from the first GCC, and fully from the second.
_PLANT_GCC = (0.35, 0.40)
_NOISE_LEVELS = 3
_GROUND_WEIGHT = 2e-4  # so that with no plant in sight, all of the region counts
_loading = threading.Lock()


def recipe(name: str) -> str:
    """What the features depend on, besides the photo."""
    return f"{name}-{BACKBONES[name].sha256[:8]}-{str(fast_dtype()).removeprefix('torch.')}"


def features(name: str, view: View) -> np.ndarray:
    """(1, 2 × channels): the network's summary of the picture, then its last layer's mean over
    the plants. A seedling covers a few patches, and is lost in a plain mean."""
    rgb, inside = balanced(view)
    with _loading:
        network = backbone_in(name, fast_dtype())
    picture = normalised(torch.from_numpy(rgb / 255).permute(2, 0, 1)[None])
    halved = torch.autocast("cpu", torch.bfloat16, enabled=fast_dtype() == torch.bfloat16)
    with torch.inference_mode(), halved:
        last = network.forward_features(picture)[0].float()  # type: ignore[operator]
    greenness = np.interp(chromatic(rgb + _NOISE_LEVELS)[..., 1], _PLANT_GCC, (0, 1))
    plants = inside * (greenness + _GROUND_WEIGHT)
    if last.ndim == 3:
        return np.concatenate([_mean(last, inside), _mean(last, plants)])[None]
    rows = len(rgb) // PATCH_PX
    patches = last[1:].T.unflatten(1, (rows, -1))  # after the class token
    return np.concatenate([last[0].numpy(), _mean(patches, plants)])[None]


def _mean(maps: torch.Tensor, weights: np.ndarray) -> np.ndarray:
    """Of `maps`, (channels, rows, columns), with `weights` for the picture's pixels."""
    pixels = torch.from_numpy(weights.astype(np.float32))[None]
    cells = functional.adaptive_avg_pool2d(pixels, (maps.shape[1], maps.shape[2]))
    return ((maps * cells).sum(dim=(1, 2)) / cells.sum()).numpy()
