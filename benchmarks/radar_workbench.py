"""How quickly the radar viewer and the scene editor are answered.

python -m benchmarks.radar_workbench [--traces N]
"""

import argparse
import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workbench import report
from ml.core.limits import MB
from ml.radar import example
from ml.radar.scan import BScan
from ml.radar.simulation.output import write_merged
from tests.servers import Server

STEPS = "dewow, bandpass, background, gain(kind=agc, window_ns={})"


def viewer(server: Server, item: str) -> None:
    windows = itertools.count(5)

    def ask(what: str, window_ns: int | None, **more: Any) -> None:
        line = {"steps": STEPS.format(window_ns) if window_ns else ""}
        server.post(f"radargrams/{item}/{what}/", line=line, **more)

    report("open the line", lambda: ask("view", None))
    report("apply four steps", lambda: ask("view", 4))
    report("change the last step", lambda: ask("view", next(windows)), 7)
    report("see the whole line again", lambda: ask("view", 11), 7)
    report("zoom", lambda: ask("view", 11, positions=[10, 30]), 7)
    report("a trace and its spectrum", lambda: ask("trace", 11, position=20), 7)


def editor(server: Server) -> None:
    scene, places = example.FIRST_SCENE.model_dump(), itertools.count(0.2, 0.01)

    def drag() -> None:
        scene["shapes"][1]["x_m"] = next(places)
        server.post("scenes/simulate/", scene=scene)

    report("move the wire", drag, 9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--traces", type=int, default=50_000)
    traces = parser.parse_args().traces
    with tempfile.TemporaryDirectory() as name, Server(folder := Path(name)) as server:
        data = np.random.default_rng(0).standard_normal((512, traces), np.float32)
        write_merged(folder / "long.out", BScan(data, dt_ns=0.1, step_m=0.02, antenna_mhz=400))
        dataset = server.sign_up().new_dataset()
        server.upload(dataset, "long.out", folder / "long.out")
        server.get(f"datasets/{dataset['id']}/wait/")
        (line,) = server.get("items/")["results"]
        with server.watching_memory() as used:
            viewer(server, line["id"])
            editor(server)
        print(f"the web process's peak memory: {max(used) / MB:.0f} MB")


if __name__ == "__main__":
    main()
