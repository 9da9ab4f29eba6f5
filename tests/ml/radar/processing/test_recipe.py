import json
import subprocess
import sys

import pytest

from ml.core.errors import InputError
from ml.core.items import Item
from ml.radar.processing.recipe import (
    inspect_recipe,
    parse_steps,
    read_recipe,
    recipe_text,
    steps_text,
)
from ml.radar.processing.step_params import STEPS, Bandpass, Dewow, Gain, TimeZero

USUAL = [TimeZero(), Dewow(window_ns=2.5), Bandpass(low_mhz=200, high_mhz=800), Gain(kind="agc")]


@pytest.mark.parametrize(
    "given",
    [
        "time_zero, dewow(window_ns=2.5), bandpass(low_mhz=200, high_mhz=800), gain(kind=agc)",
        "Time-Zero; DEWOW(window_ns = 2,5)\nband-pass (low_mhz=200 high_mhz=800,) gain(AGC),",
        "timezero(at_ns=auto),dewow(window_ns=2.5),bandpass(low_mhz=2e2,high_mhz=800),gain('agc')",
        json.dumps([step.model_dump() for step in USUAL]),
        [step.model_dump(exclude_none=True) for step in USUAL],
    ],
)
def test_steps_are_read_as_people_type_them(given):
    assert parse_steps(given) == USUAL


def test_steps_come_back_from_their_text():
    steps = [*USUAL, Dewow(enabled=False, window_ns=1 / 3), *(model() for model in STEPS.values())]
    assert parse_steps(steps_text(steps)) == steps
    assert parse_steps("") == parse_steps("none") == []


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("dewoww", "Did you mean 'dewow'"),
        ("bandpass(low=200)", "no setting 'low'. Did you mean 'low_mhz'"),
        ("bandpass(200, 800)", "Name each setting"),
        ("bandpass(low_mhz=900, high_mhz=800)", "low_mhz must be below high_mhz"),
        ("bandpass(low_mhz=1,500)", r"bandpass\(low_mhz=1,500\)"),
        ("gain(power=nan)", "finite"),
        ("gain(kind=agc", "cannot be read"),
        ("[{]", "not valid JSON"),
        ("[3]", "needs its name"),
        ('{"step": "dewow"}', "a list"),
        ("dewow " * 51, "at most 50"),
    ],
)
def test_a_mistake_in_the_steps_is_named(given, message):
    with pytest.raises(InputError, match=message):
        parse_steps(given)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_file_comes_back_whole(tmp_path, encoding):
    (tmp_path / "a.recipe").write_text(recipe_text(USUAL), encoding)
    item = Item.from_path(tmp_path / "a.recipe")
    assert read_recipe(item) == USUAL and inspect_recipe(item)[0]["summary"] == steps_text(USUAL)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]", "is not a recipe"),
        ('{"mercek_recipe": 2, "steps": []}', "newer Mercek"),
        ('{"mercek_recipe": 1, "steps": [{"step": "polish"}]}', "a.recipe: There is no step"),
    ],
)
def test_a_wrong_recipe_file_is_refused(tmp_path, content, message):
    (tmp_path / "a.recipe").write_text(content)
    with pytest.raises(InputError, match=message):
        read_recipe(Item.from_path(tmp_path / "a.recipe"))


def test_the_web_process_can_load_the_steps_without_numpy():
    code = "import sys, ml.radar.processing.params; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
