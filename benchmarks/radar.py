"""Radar simulation beside gprMax, on the same scenes and threads.

    python -m benchmarks.radar SCENE.in ... --gprmax PYTHON [--traces 30] [--threads 2]

PYTHON is the interpreter of a separate environment that has `pip install gprmax`. gprMax also runs
each scene without its objects, for the error in the scattered field. Use an idle machine: gprMax's
threads wait for each other at every step, so any other load inflates the ratios.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from benchmarks.timing import timed
from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.runner import execute
from ml.radar.simulation.params import Solver
from ml.radar.simulation.scenefile import read_scene
from ml.radar.simulation.scenetext import scene_text
from ml.radar.simulation.solve import simulate_scene

SOLVERS: tuple[Solver, ...] = ("fdtd", "scattering")


def relative_error(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


@dataclass(frozen=True)
class Bench:
    gprmax_python: str
    traces: int
    threads: int
    repeats: int
    scratch: Path

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def command(self, words: Sequence[object], **variables: str) -> float:
        environment = os.environ | {"OMP_NUM_THREADS": str(self.threads)} | variables
        started = time.perf_counter()
        done = subprocess.run(list(map(str, words)), env=environment, capture_output=True)
        if done.returncode:
            sys.exit((done.stdout + done.stderr).decode(errors="replace")[-2000:])
        return time.perf_counter() - started

    def gprmax(self, scene: bytes) -> tuple[np.ndarray, float]:
        """Ez at the first receiver, and the seconds that it took apart from starting Python.

        The geometry is built once for all traces, which is gprMax's fastest way.
        """
        path = self.folder() / "scene.in"
        path.write_bytes(scene)
        start = [self.gprmax_python, "-m", "gprMax"]
        options = ["-n", self.traces, "--geometry-fixed", "--hide-progress-bars"]
        taken = self.command([*start, path, *options]) - self.command([*start, "--help"])
        traces = []
        for output in sorted(path.parent.glob("*.h5"), key=lambda p: (len(p.name), p.name)):
            with h5py.File(output) as file:
                traces.append(file["rxs/rx1/Ez"][:])
        return np.stack(traces, 1).astype(float), taken

    def operation(self, item: Item, solver: Solver) -> None:
        operation = find_operation("radar.simulate")
        params = operation.validate({"traces": self.traces, "solver": solver})
        execute(operation, [item], params, Context(self.folder(), self.threads))

    def cold_starts(self, path: Path, solver: Solver) -> list[float]:
        """`mercek run` in a new process: with nothing compiled, and then with the disk cache."""
        start = [sys.executable, "-c", "import sys, mercek.cli; sys.exit(mercek.cli.main())"]
        settings = ["--set", f"traces={self.traces}", "--set", f"solver={solver}"]
        words, cache = [*start, "run", "radar.simulate", path, *settings], str(self.folder())
        return [
            self.command([*words, "--out", self.folder()], NUMBA_CACHE_DIR=cache) for _ in range(2)
        ]

    def compare(self, path: Path) -> None:
        item = Item.from_path(path)
        scene, _ = read_scene(item)
        empty = scene.model_copy(update={"shapes": scene.layers})
        expected, peer_s = self.gprmax(path.read_bytes())
        scattered = (
            None if empty == scene else expected - self.gprmax(scene_text(empty).encode())[0]
        )
        print(f"{path.name}, {self.traces} traces, {self.threads} threads: gprMax {peer_s:.2f} s")
        for solver in SOLVERS:
            solve = partial(simulate_scene, traces=self.traces, solver=solver, threads=self.threads)
            try:
                found = solve(scene).scan.data
            except InputError as error:
                print(f"  {solver}: {error}")
                continue
            errors = f"error {relative_error(found, expected):.1e}"
            if scattered is not None:
                ours = found - solve(empty).scan.data
                errors += f", in the scattered field {relative_error(ours, scattered):.1e}"
            alone_s, _ = timed(partial(solve, scene), self.repeats)
            whole_s, _ = timed(partial(self.operation, item, solver), self.repeats)
            first_s, later_s = self.cold_starts(path, solver)
            print(
                f"  {solver}: {errors}\n"
                f"    warm: {alone_s:.3f} s ({peer_s / alone_s:.0f}×) to solve, "
                f"{whole_s:.3f} s ({peer_s / whole_s:.0f}×) from file to file\n"
                f"    cold: {first_s:.1f} s with compilation, {later_s:.1f} s after it"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--gprmax", required=True, metavar="PYTHON")
    parser.add_argument("--traces", type=int, default=30)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.gprmax, args.traces, args.threads, args.repeats, Path(scratch))
        for path in args.scenes:
            bench.compare(path)


if __name__ == "__main__":
    main()
