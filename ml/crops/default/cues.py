"""The sets of features that the default weighs, measured once for each photo and region."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from ml.core.context import Context
from ml.core.items import Item
from ml.core.threads import thread_limit
from ml.crops import colour, texture
from ml.crops.default.views import View, balanced, balancing_gains, block_means, exposed, read_view
from ml.crops.features import Decoding
from ml.crops.regions.photos import Photos
from ml.learning.threads import in_threads

# Part of the cache's keys and of a model's settings. Raise it whenever a feature changes.
VERSION = 1

# Gains on red, green and blue, and a tone curve's power. The first leaves the photo as taken.
LIGHTS = (
    ((1, 1, 1), 1),
    ((1.2, 1, 0.83), 0.85),
    ((0.83, 1, 1.2), 1.15),
    ((1, 1.1, 1), 1.15),
    ((1, 0.9, 1), 0.85),
)
_BLOCK_PX = 4  # colours are averaged over such squares, or a dark photo's noise passes for leaves
_QUANTILES = (0.01, 0.1, 0.5, 0.9, 0.99)
_NOISE_LEVELS = 4  # added to each band, so that a shadow has no strong colour
_VIVID_EXCESS = 50  # levels of ExG, which grey soil does not reach in a balanced picture
_LEAST_COVER = 1e-3


def _is_plainly_green(pixels: np.ndarray) -> np.ndarray:
    """Canopeo's rule (Patrignani and Ochsner 2015). It drops the yellowing leaves that
    `colour.canopy_cover` counts, so it is a cue to the stage and is never reported as cover."""
    others = np.maximum(pixels[..., 0], pixels[..., 2])
    return (others < np.float32(0.95) * pixels[..., 1]) & (colour.excess_green(pixels) > 20)


def _cover(is_leaf: np.ndarray) -> list[float]:
    """Canopy cover on two scales. The logarithm tells a seedling from bare soil."""
    return [np.log(is_leaf.mean() + _LEAST_COVER), np.sqrt(is_leaf.mean())]


def colour_features(view: View) -> np.ndarray:
    """(lights, 21). A green field cannot be told from a green light, so the indices that keep the
    photo's colours are learned under several lights, beside those of the balanced picture."""
    taken, rows = block_means(view, _BLOCK_PX), []
    for gains, power in LIGHTS:
        relit = (taken * np.array(gains, np.float32)) ** power
        pixels, excess = exposed(relit), colour.excess_green(relit * balancing_gains(relit))
        indices = colour.chromatic(pixels + _NOISE_LEVELS)[:, :2]
        rows.append(
            [
                *colour.chromatic(pixels.mean(axis=0, dtype=float))[:2],
                *np.quantile(indices, _QUANTILES, axis=0).ravel(),
                *_cover(_is_plainly_green(pixels)),
                *_cover(excess > _VIVID_EXCESS),
                *np.quantile(excess, _QUANTILES) / 255,
            ]
        )
    return np.array(rows)


def texture_features(view: View) -> np.ndarray:
    """(1, 16): the paper's GLCM and Laws features, of the balanced region."""
    picture = Image.fromarray(np.rint(balanced(view).rgb).astype(np.uint8))
    grey = texture.equalise(texture.thumbnail(picture))
    return np.concatenate([texture.glcm(grey), np.log1p(texture.laws(grey))])[None]


class Cue(NamedTuple):
    title: str
    size: int
    measure: Callable[[View], np.ndarray] | None = None  # None for a backbone


# The first that a model has also tells it which photos are unfamiliar.
CUES = {
    "dinov2": Cue("DINOv2-small", 768),
    "resnet18": Cue("ResNet-18", 1024),
    "colour": Cue("Colour indices", 21, colour_features),
    "texture": Cue("Texture", 16, texture_features),
}


def measure_all(
    names: Sequence[str],
    items: Sequence[Item],
    photos: Photos,
    decoding: Decoding,
    context: Context,
) -> dict[str, np.ndarray]:
    """By name, (n, views, size) float32, with progress from 0 to 1.

    Each photo is worked on alone and on one thread, so its features depend on nothing else.
    """
    measures = {name: _measure_of(name) for name in names}

    def measure(item: Item) -> list[np.ndarray]:
        view = cache(partial(read_view, item, partial(photos.mask_for, item), decoding))
        key = hashlib.sha256(f"{item.sha256} {photos.key_for(item)}".encode()).hexdigest()
        return [
            context.remembered(
                f"crop-cues-{VERSION}-{recipe}-{decoding}", key, partial(_of_view, function, view)
            )
            for recipe, function in measures.values()
        ]

    features: dict[str, np.ndarray] = {}
    with thread_limit(1):
        for i, found in enumerate(in_threads(measure, items, context.threads)):
            for name, rows in zip(names, found, strict=True):
                if name not in features:
                    features[name] = np.empty((len(items), *rows.shape), np.float32)
                features[name][i] = rows
            context.progress((i + 1) / len(items), f"Measuring photo {i + 1:,} of {len(items):,}")
    return features


def _of_view(measure: Callable[[View], np.ndarray], view: Callable[[], View]) -> np.ndarray:
    return measure(view()).astype(np.float32)


def _measure_of(name: str) -> tuple[str, Callable[[View], np.ndarray]]:
    """Its name in the cache, and its function."""
    if plain := CUES[name].measure:
        return name, plain
    from ml.crops.default import networks  # torch is slow to import

    return networks.recipe(name), partial(networks.features, name)
