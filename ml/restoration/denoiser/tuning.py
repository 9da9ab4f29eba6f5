"""restoration.tune: fit the denoiser to a user's clean pictures, and score it on others."""

import hashlib
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import Model, write_model
from ml.core.result import Metric, Result, Scored, ScoredRow, Table
from ml.formats.images import read_image
from ml.formats.text import counted, listed
from ml.learning.loop import seeded
from ml.restoration.denoiser.camera import camera_noise
from ml.restoration.denoiser.network import Network
from ml.restoration.denoiser.params import TuneParams
from ml.restoration.denoiser.patches import PATCH_PX
from ml.restoration.denoiser.stored import KINDS, packed, shipped, unpacked
from ml.restoration.denoiser.training import train, with_leaves
from ml.restoration.denoiser.tuned import APPLIED_BY
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.measures import psnr
from ml.restoration.steps import as_image, as_pixels

CUT_PX = 384
KEPT_CUTS = 1_000  # 440 MB, however many pictures there are
HELD_OUT_SHARE, MOST_HELD_OUT = 0.2, 24
CAMERA_SHARES = {"white": 0.0, "both": 0.5, "camera": 1.0}
SCORED_WHITE, SCORED_CAMERA = 25 / 255, 6 / 255


@dataclass(frozen=True)
class Cuts:
    """Parts of one picture, in uint8 RGB."""

    item: Item
    parts: list[np.ndarray]
    grey: bool


def tune(inputs: Sequence[Item], params: TuneParams, context: Context) -> Result:
    rng = np.random.default_rng(params.seed)
    distinct = sorted({item.sha256: item for item in inputs}.values(), key=lambda i: i.sha256)
    chosen = [distinct[index] for index in rng.permutation(len(distinct))[:KEPT_CUTS]]
    pictures = []
    for done, item in enumerate(chosen):
        context.progress(0.1 * done / len(chosen), f"Reading {item.name}")
        pictures.append(_cuts(item, params.reduce, KEPT_CUTS // len(chosen), rng))
    learnt, held = _divided([picture for picture in pictures if picture.parts])
    channels = 1 if 2 * sum(picture.grey for picture in learnt) > len(learnt) else 3
    parts = [part for picture in learnt for part in picture.parts]
    arrays = packed(_trained(parts, channels, params, context.part(0.1, 0.95)))
    kind, network = KINDS[channels], unpacked(arrays, channels)
    description = (
        f"A {'grey' if channels == 1 else 'colour'} denoiser trained on "
        f"{counted(len(learnt), 'picture')}"
    )
    write_model(Model(APPLIED_BY, description, {"pictures": kind}, arrays), context)

    notes = [
        "The noise was simulated, in training and in scoring. The pictures were taken as clean.",
        f"The model is for {'grey' if channels == 1 else 'colour'} pictures. "
        "Others are restored with the shipped weights.",
    ]
    if held[0].item == learnt[0].item:
        notes.append("With one picture, the score comes from its own held-out end, and flatters.")
    if small := [picture.item.name for picture in pictures if not picture.parts]:
        notes.append(f"Left out, as under {PATCH_PX} pixels a side: {listed(small)}.")
    if len(chosen) < len(distinct):
        notes.append(f"{len(chosen):,} of the {len(distinct):,} pictures were drawn at random.")
    context.progress(0.95, "Scoring")
    return replace(_scored(held, network, params), notes=notes)


def _cuts(item: Item, reduce: float, most: int, rng: np.random.Generator) -> Cuts:
    pixels = read_image(item).pixels
    height, width = (int(side / reduce) for side in pixels.shape[:2])
    if min(height, width) < PATCH_PX:
        return Cuts(item, [], True)
    pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    grid = [
        part
        for band in np.array_split(pixels, -(-height // CUT_PX))
        for part in np.array_split(band, -(-width // CUT_PX), axis=1)
    ]
    drawn = (as_image(grid[index]) for index in rng.permutation(len(grid))[:most])
    parts = [as_pixels(part) for part in drawn]
    grey = not any(np.ptp(part, axis=2).any() for part in parts)
    return Cuts(item, [np.broadcast_to(part, (*part.shape[:2], 3)).copy() for part in parts], grey)


def _divided(pictures: list[Cuts]) -> tuple[list[Cuts], list[Cuts]]:
    """Those to learn from, and those to score on. A lone picture gives up one of its parts."""
    if len(pictures) > 1:
        count = min(max(round(HELD_OUT_SHARE * len(pictures)), 1), MOST_HELD_OUT)
        return pictures[count:], pictures[:count]
    if not pictures or len(pictures[0].parts) < 2:
        raise InputError(
            f"Training needs two different pictures of at least {PATCH_PX} pixels a side, or one "
            f"of over {CUT_PX}, after any reducing. Add more clean pictures."
        )
    only = pictures[0]
    return [replace(only, parts=only.parts[1:])], [replace(only, parts=only.parts[:1])]


def _trained(
    parts: list[np.ndarray], channels: int, params: TuneParams, context: Context
) -> Network:
    def watch(share: float, losses: dict[str, float]) -> None:
        step = round(share * params.steps)
        context.progress(share, f"Step {step:,} of {params.steps:,}")
        for series, loss in losses.items():
            context.curve("Training", series, step, loss, ("Step", "Weighted squared error"))

    afresh = params.start == "nothing"
    with seeded(params.seed):
        network = Network(channels) if afresh else deepcopy(shipped(channels))
    train(
        network,
        with_leaves(parts, min(params.steps // 10 + 1, 1000), params.seed) if afresh else [parts],
        params.steps,
        params.seed,
        rate=0.004 if afresh else 0.0004,
        camera_share=CAMERA_SHARES[params.noise],
        checks=max(10, min(params.steps // 20, 1000)),
        watch=watch,
    )
    return network


def _scored(held: list[Cuts], network: Network, params: TuneParams) -> Result:
    denoisers = Denoiser(), Denoiser(lambda channels: network)
    scores = np.array(
        [[_psnr(cuts, network.channels, one, params) for one in denoisers] for cuts in held]
    )
    before, after = scores.mean(0).tolist()
    advice = "Choose it as the model when you restore." if after > before else "Keep to that one."
    keys = [cuts.item.sha256 for cuts in held]
    protocol = repr((keys, params.noise, params.reduce, params.seed)).encode()
    rows = [(c.item.name, *row) for c, row in zip(held, scores.round(2).tolist(), strict=True)]
    return Result(
        f"On {counted(len(held), 'held-out picture')} the new denoiser gives {after:.2f} dB, "
        f"against {before:.2f} dB for the shipped one. {advice}",
        {
            "psnr": Metric(round(after, 3), "PSNR", "dB", "higher"),
            "gain": Metric(round(after - before, 3), "Gain on the shipped one", "dB", "higher"),
        },
        tables=[Table("held_out", "Held-out pictures", ("file", "shipped_db", "new_db"), rows)],
        scored=Scored(
            hashlib.sha256(protocol).hexdigest(),
            [
                ScoredRow(cuts.item.name, key, key, 0, "", f"{score:.2f} dB", -score)
                for cuts, key, score in zip(held, keys, scores[:, 1].tolist(), strict=True)
            ],
        ),
    )


def _psnr(cuts: Cuts, channels: int, denoiser: Denoiser, params: TuneParams) -> float:
    """The mean over a few parts and the kinds of noise. Every denoiser meets the same noise."""
    rng, scores = np.random.default_rng(params.seed), []
    for part in cuts.parts[:4]:
        clean = as_image(part if channels == 3 else cv2.cvtColor(part, cv2.COLOR_RGB2GRAY))
        restored = []
        if params.noise != "camera":
            noisy = clean + SCORED_WHITE * rng.standard_normal(clean.shape, np.float32)
            restored.append(denoiser.white(noisy, SCORED_WHITE))
        if params.noise != "white":
            restored.append(denoiser.camera(camera_noise(rng, clean, SCORED_CAMERA)))
        scores += [psnr(clean, image.clip(0, 1)) for image in restored]
    return float(np.mean(scores))
