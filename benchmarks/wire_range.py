"""How often a benchmark model's range refuses fresh scans, and what a long line costs.

    python -m benchmarks.wire_range WIRE_BENCHMARK/train [--scans 600] [--model model.mercek]

With a model of wires, it also searches lines made of those scans, end to end.
"""

import argparse
import time
import tracemalloc
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ml.core.items import Item
from ml.radar.files.line import Line, as_line
from ml.radar.files.reading import read_scan
from ml.radar.generation.scans import labelled_scan
from ml.radar.generation.settings import PRESETS
from ml.radar.recognition.coverage import Coverage, OutOfRange, conformed, coverage_of
from ml.radar.recognition.stored import Trained, open_model
from ml.radar.recognition.verdicts import judge


def refused(scans: Sequence[Line], coverage: Coverage) -> int:
    count = 0
    for scan in scans:
        try:
            conformed(scan, coverage)
        except OutOfRange:
            count += 1
    return count


def search(scans: Sequence[Line], traces: int, trained: Trained) -> str:
    joined = np.hstack([scan.data for scan in scans])
    line = replace(scans[0], data=joined.take(np.arange(traces), axis=1, mode="wrap"))
    tracemalloc.start()
    started = time.perf_counter()
    judge(conformed(line, trained.coverage), trained, 0.5, lambda share: None)
    seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{traces:,} traces: {seconds:.1f} s, and {peak / 1e6:.0f} MB of arrays beside the line"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("--scans", type=int, default=600)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    known = [read_scan(Item.from_path(path)) for path in sorted(options.train.rglob("*.out"))]
    fresh = [as_line(labelled_scan(PRESETS["benchmark"], 77, i).scan) for i in range(options.scans)]
    for count in (len(known), 24):
        wrongly = refused(fresh, coverage_of(known[:count]))
        print(f"The range of {count} scans refuses {wrongly} of {len(fresh)} fresh ones")
    if options.model:
        trained = open_model(Item.from_path(options.model), "wires")
        for traces in (5_000, 50_000):
            print(search(fresh, traces, trained))


if __name__ == "__main__":
    main()
