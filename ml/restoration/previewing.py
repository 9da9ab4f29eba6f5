"""Restoring a crop for the viewer's sliders. The plan is the whole picture's, as in a run."""

from functools import lru_cache
from typing import Any

import numpy as np

from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.threads import thread_limit
from ml.formats.images import Picture, as_srgb, read_image
from ml.restoration import viewing
from ml.restoration.denoiser.network import STRIDE_PX
from ml.restoration.diagnosis import Diagnosis
from ml.restoration.params import BLUR_SHAPES, RestoreParams
from ml.restoration.planning import plan
from ml.restoration.restoring import LEFT_ALONE, request_of
from ml.restoration.steps import as_image, as_pixels, recounted
from ml.restoration.tiles import restore_pixels

Crop = tuple[int, int, int, int]  # left, top, width, height

_picture = lru_cache(maxsize=1)(read_image)


def diagnosis(item: Item) -> dict[str, Any]:
    """What is wrong with the picture, and the settings that come nearest to saying so."""
    found = _plan(item, RestoreParams())
    estimates: dict[str, Any] = {"sigma": round(255 * found.sigma, 1)}
    if found.kind in BLUR_SHAPES:
        estimates |= {"blur": found.kind, "blur_px": round(found.strength, 1)}
    if found.kernel is not None:
        estimates["angle_deg"] = round(_direction_deg(found.kernel)) % 180
    return {"kind": found.kind, "sentence": found.sentence, "estimates": estimates}


def crop_preview(item: Item, params: RestoreParams, crop: Crop, threads: int) -> dict[str, Any]:
    """The crop at full resolution, as restoration.restore would write it and a screen show it."""
    if params.method == "average":
        raise InputError("Averaging needs several frames, so start a run for it.", "method")
    picture, (left, top, width, height) = _picture(item), crop
    rows, columns = picture.pixels.shape[:2]
    if left + width > columns or top + height > rows:
        raise InputError(f"The crop leaves {item.name}, which is {columns} × {rows} pixels.")
    box = np.s_[top : top + height, left : left + width]
    # Strength only blends, so its slider need not wait for the network.
    in_full = params.model_copy(update={"strength": 1.0})
    with thread_limit(threads):
        found, restored = _plan(item, in_full), _restored(item, in_full, crop)
    before = picture.pixels[box]
    blend = params.strength * as_image(restored) + (1 - params.strength) * as_image(before)
    after = as_pixels(blend, before).reshape(before.shape)
    alpha = None if picture.alpha is None else picture.alpha[box]
    gain = viewing.fitting_gain(before, restored)
    return {
        "found": found.sentence,
        "done": recounted(found.steps if params.strength else []) or LEFT_ALONE,
        "kernel": None if found.kernel is None else viewing.shown_kernel(found.kernel),
        "after": viewing.data_url(np.asarray(as_srgb(item, Picture(after, alpha, picture.icc)))),
        "difference": viewing.data_url(viewing.difference(before, after, gain)),
        "notes": [viewing.difference_note(gain, changed=not np.array_equal(before, after))],
    }


@lru_cache(maxsize=32)
def _plan(item: Item, params: RestoreParams) -> Diagnosis:
    return plan(_picture(item), request_of(params))


@lru_cache(maxsize=4)
def _restored(item: Item, params: RestoreParams, crop: Crop) -> np.ndarray:
    """With the surroundings that the steps need, and on the network's grid."""
    steps, (left, top, width, height) = _plan(item, params).steps, crop
    margin_px = sum(step.margin_px for step in steps)
    row, column = (max(edge - margin_px, 0) // STRIDE_PX * STRIDE_PX for edge in (top, left))
    around = _picture(item).pixels[
        row : top + height + margin_px, column : left + width + margin_px
    ]
    restored = restore_pixels(around, steps, origin=(row, column))
    return restored[top - row :, left - column :][:height, :width]


def _direction_deg(kernel: np.ndarray) -> float:
    """Of its long axis, anticlockwise from the right."""
    down, across = np.indices(kernel.shape).reshape(2, -1)
    (xx, xy), (_, yy) = np.cov(across, -down, aweights=kernel.clip(0).ravel(), ddof=0)
    return float(np.degrees(np.arctan2(2 * xy, xx - yy) / 2))
