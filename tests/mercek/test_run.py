"""`mercek run` and `mercek.run()`."""

import csv
import json
import subprocess
import sys

import pytest

import mercek
from mercek.cli import main
from ml.core.catalogue import operations
from tests.servers import MERCEK, picture, user_environment


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "ış.png").write_bytes(picture())
    (tmp_path / "photos" / "notes.docx").write_text("words")
    (tmp_path / "photos" / "labels.csv").write_text("file,label\nış.png,=1+1\n", encoding="utf-8")
    return tmp_path / "photos"


@pytest.mark.parametrize(
    "words",
    [
        "photos --set seconds=0 --set fault=None --out out",
        "--out out photos --set seconds=0 fault=none",
        "--set seconds=0 photos --out=out",
    ],
)
def test_it_writes_its_files_however_the_words_are_ordered(photos, capsys, words):
    assert main(["run", "lab.count", *words.split()]) == 0
    out = photos.with_name("out")
    assert sorted(path.name for path in out.iterdir()) == ["files.csv", "result.json"]
    assert json.loads((out / "result.json").read_bytes())["metrics"] == {"files": 1}
    rows = list(csv.reader((out / "files.csv").read_text(encoding="utf-8").splitlines()))
    assert rows == [["file", "label"], ["ış.png", "'=1+1"]]
    assert "Passed over notes.docx" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("lab.count absent --out out", "absent: there is no such file"),
        ("lab.count photos", "--out DIR"),
        ("lab.count photos --out photos/labels.csv", "Cannot write into"),
        ("lab.count photos --set seconds --out out", "KEY=VALUE"),
        ("lab.count photos --set seconds=soon --out out", "seconds='soon'"),
        ("lab.nothing photos --out out", "no operation 'lab.nothing'"),
        ("crops.predict photos --set model=absent.mercek --out out", "absent.mercek"),
        ("crops.predict photos --set model=photos/labels.csv --out out", "not a Mercek model"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(photos, capsys, words, message):
    assert main(["run", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_failure_leaves_earlier_results_as_they_were(photos, tmp_path):
    mercek.run("lab.count", photos, out=tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    with pytest.raises(mercek.InputError):
        mercek.run("lab.count", [photos], out=tmp_path / "out", fault="input")
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_console_without_turkish_letters_still_gets_the_result(photos):
    (photos / "ış.docx").touch()
    env = user_environment(PYTHONIOENCODING="ascii", MERCEK_STUDIES="tests.lab_study")
    printed = subprocess.check_output(
        [*MERCEK, "run", "lab.count", photos, "--out", "out"], env=env
    )
    assert b"\\u0131\\u015f.docx" in printed


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_bar_is_drawn_only_on_a_terminal(photos, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert main(["run", "lab.count", str(photos), "--set", "seconds=0.5", "--out", "out"]) == 0
    assert ("% |" in capsys.readouterr().err) == is_terminal


def test_python_callers_hear_of_progress(photos):
    heard = []
    mercek.run("lab.count", str(photos), seconds=0.1, progress=lambda *news: heard.append(news))
    assert heard == [(0, "Counting"), (0.5, "Counting")]


@pytest.mark.parametrize("name", operations())
def test_help_lists_every_parameter(capsys, name):
    assert main(["run", name, "--help"]) == 0
    printed = capsys.readouterr().out
    assert all(f"  {key}=" in printed for key in operations()[name].params.model_fields)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import mercek.cli", {"pydantic", "django"}),
        ("from ml.core.catalogue import operations; operations()", {"numpy", "PIL"}),
        ("import mercek; mercek.run('crops.train', sys.argv[1], classifier='knn')", {"django"}),
    ],
)
def test_only_what_is_needed_is_imported(season, code, absent):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)", season]
    loaded = subprocess.check_output(command, env=user_environment(), text=True).split()
    assert "ml.core" in loaded and not absent & set(loaded)


def test_every_public_name_exists():
    assert all(getattr(mercek, name) for name in mercek.__all__)


def test_several_methods_run_into_a_folder_each_and_end_with_a_table(photos, capsys):
    assert main(["run", "lab.guess", "photos", "--set", "method=poor, Good", "--out", "out"]) == 0
    lines = capsys.readouterr().out.partition("seconds\n")[2].splitlines()
    table = [line.split()[:5] for line in lines[:2]]
    assert table == [["poor", "0.6", "0.55", "to", "0.65"], ["good", "0.9", "0.85", "to", "0.95"]]
    result = json.loads((photos.parent / "out/poor/result.json").read_text("utf-8"))
    assert result["params"]["method"] == "poor"


def test_a_failed_method_spares_the_others_and_a_misspelt_one_runs_nothing(photos, capsys):
    assert main(["run", "lab.guess", "photos", "--set", "method=good,por", "--out", "out"]) == 2
    assert "Did you mean 'poor'?" in capsys.readouterr().err
    assert not (photos.parent / "out").exists()
    assert main(["run", "lab.guess", "photos", "--set", "method=all", "--out", "out"]) == 2
    assert "broken: This method needs a second column." in capsys.readouterr().err
    written = sorted(path.parent.name for path in photos.parent.glob("out/*/result.json"))
    assert written == ["good", "poor"]
