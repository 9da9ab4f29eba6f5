"""restoration.restore: pictures in, better pictures out, and a table of what was done."""

import posixpath
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, count
from typing import NamedTuple

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Metric, Result, Table
from ml.core.runner import write_csv
from ml.core.threads import thread_limit
from ml.formats.images import Picture, read_first_page
from ml.formats.text import counted, fold, listed
from ml.restoration.damage import KINDS
from ml.restoration.denoiser.tuned import denoiser_of
from ml.restoration.diagnosing import tally
from ml.restoration.diagnosis import NONE, Diagnosis
from ml.restoration.frames import Average
from ml.restoration.keeping import label_table, labelled_pairs
from ml.restoration.kernelfile import read_kernel, write_kernel
from ml.restoration.kernels import disc_kernel, gaussian_kernel, motion_kernel
from ml.restoration.params import RestoreParams
from ml.restoration.planning import Request, plan
from ml.restoration.steps import recounted
from ml.restoration.tiles import MEMORY_BYTES, WORKING_BYTES_PER_PX, restore_in_place
from ml.restoration.writing import write_picture

SMALL_PIXELS = 1_000_000  # such pictures get a thread each, and larger ones share out their tiles
LEFT_ALONE = "left it alone"
_TITLES = {name: kind.title for name, kind in KINDS.items()} | {
    "given": "a given blur",
    "frames": "noise, by averaging",
    NONE: "slight or unnamed damage",
}
_REFERENCE = Diagnosis(NONE, "Its labels make it the original of another picture.")


class Row(NamedTuple):
    file: str
    restored: str
    kind: str
    found: str
    done: str
    sigma: float | None = None  # of 255
    kernel: str = ""


def restore(inputs: Sequence[Item], params: RestoreParams, context: Context) -> Result:
    notes: list[str] = []
    paged: list[str] = []

    def read(item: Item) -> Picture:
        picture, pages = read_first_page(item)
        paged.extend([item.name] * (pages > 1))
        return picture

    pairs = {}
    if params.method == "average":
        rows = list(_averaged(inputs, read, context, notes))
        frames = len(inputs) - len(notes)
        summary = f"Averaged {counted(frames, 'frame')} into {counted(len(rows), 'picture')}."
    else:
        pairs = labelled_pairs(inputs)
        with thread_limit(1):  # the network is fastest with a tile to each thread
            rows = list(_restored(inputs, set(pairs.values()), read, params, context))
        summary = _summary(rows)
    sources = {item.name: item for item in inputs}
    if labels := label_table({row.restored: sources[row.file] for row in rows}, pairs):
        write_csv(labels, context.out / "labels.csv")
    if paged:
        notes.append(f"Only the first page or frame was used of {listed(paged)}.")
    changed = sum(row.done != LEFT_ALONE for row in rows)
    return Result(
        summary,
        metrics={
            "restored": Metric(changed, "Pictures restored"),
            "left_alone": Metric(len(rows) - changed, "Pictures left alone"),
        },
        notes=notes,
        figures=[tally("What was mended", list(map(_mended, rows)))],
        tables=[Table("restoration", "What was found and done", Row._fields, rows)],
    )


def request_of(params: RestoreParams) -> Request:
    kernel = read_kernel(params.kernel) if params.kernel else None
    if params.blur == "motion":
        kernel = motion_kernel(params.blur_px or 0, params.angle_deg)
    elif params.blur:
        kernel = (disc_kernel if params.blur == "defocus" else gaussian_kernel)(params.blur_px or 0)
    return Request(
        params.method,
        None if params.sigma is None else params.sigma / 255,
        kernel,
        params.linear_light,
        denoiser_of(params.model),
    )


def _restored(
    inputs: Sequence[Item],
    references: set[Item],
    read: Callable[[Item], Picture],
    params: RestoreParams,
    context: Context,
) -> Iterator[Row]:
    request, stems = request_of(params), _stems(inputs)

    def restored(
        item: Item, picture: Picture, threads: int, progress: Callable[[float], None]
    ) -> Row:
        found, stem = _REFERENCE if item in references else plan(picture, request), stems[item.name]
        steps = found.steps if params.strength else []
        restore_in_place(picture.pixels, steps, params.strength, threads, progress)
        kernel = ""
        if found.kernel is not None:
            write_kernel(found.kernel, context.out / (kernel := f"kernels/{stem}.csv"))
        done = recounted(steps) or LEFT_ALONE
        sigma = round(255 * found.sigma, 2) or None
        name = _written(picture, item, stem, context)
        return Row(item.name, name, found.kind, found.sentence, done, sigma, kernel)

    share = context.threads if len(inputs) == 1 else 1
    running: deque[tuple[Future[Row], int]] = deque()
    with ThreadPoolExecutor(context.threads) as pool:
        for index, item in enumerate(inputs):
            context.progress((index - len(running)) / len(inputs), item.name)
            picture = read(item)
            size = picture.pixels.shape[0] * picture.pixels.shape[1]
            room = MEMORY_BYTES // WORKING_BYTES_PER_PX - size if size <= SMALL_PIXELS else 0
            while len(running) > context.threads or sum(held for _, held in running) > room:
                yield running.popleft()[0].result()
            if room:
                running.append((pool.submit(restored, item, picture, share, _silent), size))
            else:
                part = context.part(index / len(inputs), (index + 1) / len(inputs))
                yield restored(item, picture, context.threads, _telling(part, item.name))
            del picture  # before the next one is read
        yield from (future.result() for future, _ in running)


def _silent(fraction: float) -> None:
    """Progress may be told only from the operation's own thread."""


def _telling(context: Context, name: str) -> Callable[[float], None]:
    return lambda fraction: context.progress(fraction, name)


def _averaged(
    inputs: Sequence[Item], read: Callable[[Item], Picture], context: Context, notes: list[str]
) -> Iterator[Row]:
    """A picture for each folder, named after its first frame. `notes` gets those left out."""
    scenes, stems, done = defaultdict(list), _stems(inputs), count(1)
    for item in inputs:
        scenes[posixpath.dirname(item.name)].append(item)
    for first, *others in scenes.values():
        if not others:
            raise InputError(
                f"{first.name} is alone in its folder, and averaging needs several frames of one "
                "scene. Add them, or choose another method.",
                "method",
            )
        average, moves_px = Average(read(first)), []
        for item in others:
            context.progress(next(done) / len(inputs), item.name)
            pixels = read(item).pixels
            if pixels.shape != average.shape:
                raise InputError(
                    f"{item.name} differs from {first.name} in size or in having colour, so they "
                    "cannot be averaged. Give each scene's frames a folder of their own."
                )
            if (moved_px := average.add(pixels)) is None:
                notes.append(
                    f"{item.name} could not be aligned with {first.name}, and is left out."
                )
            else:
                moves_px.append(moved_px)
            del pixels  # before the next one is read
        name = _written(average.picture(), first, stems[first.name], context)
        if moves_px:
            found = f"The frames had moved by up to {max(moves_px):.1f} px."
            yield Row(first.name, name, "frames", found, f"averaged {len(moves_px) + 1} frames")
        else:
            yield Row(first.name, name, NONE, "No other frame shows its scene.", LEFT_ALONE)


def _written(picture: Picture, source: Item, stem: str, context: Context) -> str:
    path = write_picture(picture, source, context.out / "restored" / stem)
    return path.relative_to(context.out).as_posix()


def _stems(inputs: Sequence[Item]) -> dict[str, str]:
    """Names without their endings, that differ even where letter case does not count."""
    parts = {item.name: posixpath.splitext(item.name) for item in inputs}
    natural = {fold(stem) for stem, _ in parts.values()}
    stems, taken = {}, set[str]()
    for name, (stem, suffix) in parts.items():
        others = chain([f"{stem}_{suffix[1:].lower()}"], (f"{stem}_{n}" for n in count(2)))
        free = (other for other in others if not any(fold(other) in s for s in (taken, natural)))
        stems[name] = next(free) if fold(stem) in taken else stem
        taken.add(fold(stems[name]))
    return stems


def _summary(rows: Sequence[Row]) -> str:
    if len(rows) == 1:
        deed = f"Mercek {rows[0].done}."
        return f"{rows[0].file}: {rows[0].found} {deed}"
    alone = sum(row.done == LEFT_ALONE for row in rows)
    if not alone:
        return f"Restored all {len(rows)} pictures."
    done = f"Restored {len(rows) - alone} of {len(rows)} pictures."
    return f"{done} Left {alone} alone: the table says why."


def _mended(row: Row) -> str:
    return "left alone" if row.done == LEFT_ALONE else _TITLES.get(row.kind, row.kind)
