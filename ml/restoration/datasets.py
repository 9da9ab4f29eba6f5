"""restoration.degrade: a dataset of damaged copies, with their originals, kernels and labels."""

import posixpath
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Metric, Result, Table
from ml.formats.images import Picture, read_image
from ml.formats.text import counted, fold
from ml.restoration.damage import KINDS
from ml.restoration.degrading import degraded, item_rng
from ml.restoration.identity.params import DegradeParams
from ml.restoration.kernelfile import write_kernel
from ml.restoration.measures import psnr
from ml.restoration.steps import as_image
from ml.restoration.writing import write_picture


class Label(NamedTuple):
    file: str
    original: str = ""
    kind: str = "none"
    level: float | None = None
    unit: str = ""
    psnr: float | None = None
    kernel: str = ""


def degrade(inputs: Sequence[Item], params: DegradeParams, context: Context) -> Result:
    kinds = list(KINDS) if params.kind == "all" else [params.kind]
    total = len(inputs) * len(kinds) * params.copies
    if total > limits.DEGRADED_PICTURES:
        raise InputError(
            f"That would be {total:,} copies, and a run makes at most "
            f"{limits.DEGRADED_PICTURES:,}. Ask for fewer.",
            "copies",
        )
    copies: list[Label] = []
    numbers: Counter[tuple[str, str]] = Counter()  # a.jpg and a.png share one series
    for item in inputs:
        picture, stem = read_image(item), posixpath.splitext(item.name)[0]
        kept = context.out / _original(item)
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(item.path, kept)
        for kind in kinds:
            for copy in range(params.copies):
                numbers[fold(stem), kind] += 1
                name = f"{stem}-{kind}-{numbers[fold(stem), kind]}"
                copies.append(_write_copy(item, picture, kind, copy, name, params, context))
                context.progress(len(copies) / total, item.name)
        del picture  # before the next one is read
    mean_db = fmean(label.psnr or 0 for label in copies)
    labels = [*copies, *(Label(_original(item)) for item in inputs)]
    return Result(
        f"Made {counted(total, 'damaged version')} of {counted(len(inputs), 'picture')}, with a "
        f"mean PSNR of {mean_db:.1f} dB.",
        {"psnr": Metric(mean_db, "Mean PSNR", "dB"), "copies": Metric(total, "Copies")},
        tables=[Table("labels", "Labels", Label._fields, labels)],
        synthetic=True,
    )


def _original(item: Item) -> str:
    return f"originals/{item.name}"


def _write_copy(
    item: Item,
    picture: Picture,
    kind: str,
    copy: int,
    name: str,
    params: DegradeParams,
    context: Context,
) -> Label:
    rng = item_rng(params.seed, item.sha256, list(KINDS).index(kind), copy)
    span = (KINDS[kind].mild, KINDS[kind].heavy)
    if params.level is not None:
        span = (params.level, params.level_to or params.level)
    level = float(f"{rng.uniform(min(span), max(span)):.6g}")
    clipped, alpha = not params.unclipped, picture.alpha
    pixels, kernel = degraded(picture.pixels, kind, level, rng, params.angle_deg, clipped)
    if alpha is not None and not clipped:
        alpha = as_image(alpha)[..., 0]
    damaged = replace(picture, pixels=pixels, alpha=alpha)
    path = write_picture(damaged, item, context.out / "degraded" / name)
    kernel_file = ""
    if kernel is not None:
        write_kernel(kernel, context.out / (kernel_file := f"kernels/{name}.csv"))
    file, db = path.relative_to(context.out).as_posix(), psnr(picture.pixels, damaged.pixels)
    return Label(file, _original(item), kind, level, KINDS[kind].unit, round(db, 3), kernel_file)
