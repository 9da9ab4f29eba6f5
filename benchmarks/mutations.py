"""Seeded damage to our own sample files, through each parser that we wrote.

python -m benchmarks.mutations [GROUP ...] [--count 300] [--seed 0] [--only NAME] [--keep FOLDER]

Each damaged file must be read, with finite results, or be refused with an InputError that names it.
Any other error, a crash, or more memory or time than the cap is a fault, and the exit status is 1.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random

from benchmarks.hostile.capped import attempts
from benchmarks.hostile.mutators import mutated
from benchmarks.hostile.sample import Sample, check_finite
from ml.formats.inputs import with_sides

CAP_MB, CAP_SECONDS = 1024, 20
# Each is a function in that module of benchmarks.hostile, which yields samples.
GROUPS = {
    **dict.fromkeys(["pictures", "lists", "radar", "tracker"], "files"),
    "maps": "maps",
    "rig": "rig",
    "models": "models",
    "project": "project",
    "networks": "models",
}


def damaged(sample: Sample, seed: str) -> dict[str, bytes]:
    chance = Random(seed)
    name = chance.choice(list(sample.files))
    return sample.files | {name: mutated(sample.files[name], chance)}


def lay_out(files: dict[str, bytes], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder / next(iter(files))


def read(sample: Sample, seed: str | None, folder: Path) -> None:
    files = sample.files if seed is None else damaged(sample, seed)
    check_finite(sample.read(with_sides(lay_out(files, folder))))


def faults(name: str, sample: Sample, options: argparse.Namespace, folder: Path) -> Iterator[str]:
    """Print the sample's tally, and give an example of each kind of fault."""
    read(sample, None, folder)  # the sound file must pass, and it loads what the reader imports
    seeds = [f"{options.seed}-{number}" for number in range(options.count)]
    works = [partial(read, sample, f"{name}{seed}", folder) for seed in seeds]
    tally: Counter[str] = Counter()
    found, names = {}, [*sample.files, sample.applied_to]
    for seed, (kind, text, *_) in zip(seeds, attempts(works, CAP_MB, CAP_SECONDS), strict=True):
        if kind == "refused" and sample.is_file and not any(n and n in text for n in names):
            kind, text = "fault", f"no file is named in: {text[:200]}"
        tally[kind] += 1
        if kind == "fault" and text[:40] not in found:
            found[text[:40]] = f"  {name}, case {seed}: {text}"
            if options.keep:
                lay_out(damaged(sample, f"{name}{seed}"), options.keep / f"{name}-{seed}")
    print(f"{name:32}{tally['read']:8}{tally['refused']:8}{tally['fault']:8}", flush=True)
    yield from found.values()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--count", type=int, default=300, help="damaged copies of each sample")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="samples whose names hold this")
    parser.add_argument("--keep", type=Path, help="a folder for the files that gave faults")
    options, failed = parser.parse_args(), False
    os.environ["OMP_NUM_THREADS"] = "1"  # a child forked after torch has used threads would hang
    print(f"{'sample':32}{'read':>8}{'refused':>8}{'faults':>8}")
    for group in options.groups or GROUPS:
        samples = getattr(import_module(f"benchmarks.hostile.{GROUPS[group]}"), group)
        with tempfile.TemporaryDirectory() as made, tempfile.TemporaryDirectory() as scratch:
            for number, sample in enumerate(samples(Path(made))):
                name = f"{group}{number}-{next(iter(sample.files))}"
                if options.only in name:
                    for fault in faults(name, sample, options, Path(scratch, name)):
                        print(fault, flush=True)
                        failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
