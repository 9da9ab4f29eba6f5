"""The benchmarks that time Mercek beside a peer, in short forms, as far as their needs are met."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.stage import Stage

INSTALLED = ("gprmax", "bm3d", "mlflow")  # each in an environment of its own

# The operation that it times, the peer, the benchmark's words, and what those need.
PEERS = (
    ("crops.train", "a plain scikit-learn script", "crops speed", ()),
    (
        "radar.process",
        "a plain SciPy script",
        "radar_processing speed {data}/radar/instruments/FILE____032.DZT",
        ("data",),
    ),
    (
        "radar.simulate",
        "gprMax",
        "radar {data}/radar/gprmax/dry_pec.in --gprmax {gprmax} --traces 10 --repeats 3",
        ("data", "gprmax"),
    ),
    ("maps.warp", "gdalwarp", "warp --forms tif --transforms tps --repeats 1", ("gdalwarp",)),
    (
        "restoration.restore",
        "BM3D",
        "restoration speed {data}/restoration {bm3d} --pictures 2",
        ("data", "bm3d"),
    ),
    ("workbench", "MLflow", "run_lists {mlflow}", ("mlflow",)),
)
_MENDS = {"data": "the real files, named by `--data`", "gdalwarp": "GDAL's programs"}


def report(stage: Stage) -> None:
    found = {"data": stage.options.data, "gdalwarp": shutil.which("gdalwarp")}
    found |= dict(word.partition("=")[::2] for word in stage.options.peer)
    found = {name: path for name, path in found.items() if path and Path(path).exists()}
    if "mlflow" in found:
        found["mlflow"] = Path(found["mlflow"]).parents[1]
    print("\n### Beside the peers")
    for operation, peer, words, needs in PEERS:
        if not stage.is_chosen(operation):
            continue
        if lacking := [_MENDS.get(n, f"`--peer {n}=PYTHON`") for n in needs if n not in found]:
            print(f"\n`{operation}` beside {peer}: not run. It needs {' and '.join(lacking)}.")
            continue
        module, *arguments = (word.format(**found) for word in words.split())
        command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(f"\n`{operation}` beside {peer}:\n\n```text\n{printed.strip()}\n```", flush=True)
