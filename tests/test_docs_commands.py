"""The manual's `mercek` commands. Those that need no server are run, a page at a time, on stand-ins
for the files that they name. The others, which have tests of their own, must parse."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.speed import inputs
from mercek import cli
from ml.maps import example as maps
from ml.maps.files.writing import write_points
from tests.manual import PAGES, commands

LOCAL = ("run", "reproduce", "compare")
# Added to a command, mostly because it takes minutes as it is printed. A later setting wins.
SHORTER = {
    "crops.train": ["backbones=none"],
    "radar.generate": ["count=18"],
    "radar.hyperbola": ["velocity_m_per_ns=0.1"],  # the stand-in line has none to fit
    "restoration.tune": ["steps=2"],
    "soil.train": ["repeats=1", "folds=2"],
    "tracker.trial": ["duration_s=2"],
    "wires.survey": ["simulated=20"],
    "wires.train": ["simulated=0", "folds=2"],
}
# What a page expects the reader to have made already.
BEFORE = {
    "crops-season.md": ["mercek run crops.train photos --set method=paper --out trained"],
    "wires-prediction.md": [
        "mercek run radar.generate --out scans",
        "mercek run wires.train scans --out trained",
    ],
}


def short_season(folder, data):
    for name in ("photos", "new-photos"):
        inputs.season(folder / name, 36)
    shutil.copy(data / "crops/gcc_reference/kelloggcorn_AG_0001_3day.csv", folder)
    table = (data / "crops/crop_stage_colour/labels.csv").read_text().splitlines(keepends=True)
    (folder / "FOLDER").mkdir()
    (folder / "FOLDER/labels.csv").write_text("".join(table[:1] + table[1::6]))
    (folder / "new.csv").write_text("".join(table[:40]))


def one_sheet(folder, data):
    maps.generate(folder)
    for name in ("sheet.tif", "scan.jpg"):
        shutil.copy(folder / maps.SCAN_NAME, folder / name)
    (folder / "three_crosses.csv").rename(folder / "three.csv")
    (folder / "corners.csv").write_text("x,y\n10,10\n")
    inputs.parcels(folder, 2)
    (folder / "parcels.sheet").rename(folder / "pafta.sheet")
    points = maps.generated_paper(scale=maps.SMALL_SCALE).crosses()
    for name in ("sheet.points", "scan.points"):
        write_points(points, folder / name, "points")
    lists = {"sheet.csv": points.source, "old.ncn": points.target + 9}
    for name, places in (lists | dict.fromkeys(("ground.ncn", "new.ncn"), points.target)).items():
        rows = [f"{n} {x:.2f} {y:.2f} 0" for n, (x, y) in enumerate(places, 1)]
        head = ["name x y z"] * name.endswith("csv")
        (folder / name).write_text("\n".join(head + rows))


def radar_lines(folder, data):
    line = data / "radar/instruments/FILE____032.DZT"
    for name in ("LINE.DZT", line.name, "survey/1.DZT", "more/2.DZT"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(line, folder / name)
    inputs.scene(folder, 30)


def small_pictures(folder, data):
    for name in ("photos", "clean-pictures", "noisy", "burst"):
        (folder / name).mkdir()
        inputs.pictures(folder / name, 2)
    for name in ("burst/1.png", "scan.tif", "shaken.jpg"):
        Image.open(folder / "photos/0.png").save(folder / name)
    np.savetxt(folder / "trail.csv", np.eye(5), delimiter=",")


def short_video(folder, data):
    inputs.video(folder, 5)
    shutil.copy(data / "tracker/models/FastestDet.onnx", folder)


STAND_INS = {
    "crops|sweeps|command-line|comparing|README": short_season,
    "maps": one_sheet,
    "radar|wires|soil": radar_lines,
    "restoration": small_pictures,
    "tracker": short_video,
}


def words_of(line):
    return shlex.split(line, comments=True)[1:]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(words_of(line)[0] in LOCAL for line in commands(page))],
    ids=lambda page: page.name,
)
def test_a_pages_local_commands_succeed(page, shared_data, tmp_path, monkeypatch, capsys):
    (furnish,) = (make for names, make in STAND_INS.items() if re.match(names, page.name))
    furnish(tmp_path, shared_data)
    monkeypatch.chdir(tmp_path)
    for line in [*BEFORE.get(page.name, []), *commands(page)]:
        words = words_of(line)
        if words[0] in LOCAL:
            shorter = ["--set", *SHORTER[words[1]]] if words[1] in SHORTER else []
            assert cli.main(words + shorter) == 0, f"{line}\n{capsys.readouterr().err}"
            assert "--out" not in words or any(Path(words[words.index("--out") + 1]).iterdir())


def test_every_other_command_parses_and_every_benchmark_exists():
    others = [w for page in PAGES for w in map(words_of, commands(page)) if w[0] not in LOCAL]
    assert others and all(cli.command_line().parse_args(words).command for words in others)
    text = "".join(page.read_text("utf-8") for page in PAGES)
    modules = set(re.findall(r"python -m ([a-z_.]*[a-z])(?![.\w])", text))
    assert [name for name in modules if not find_spec(name)] == []
