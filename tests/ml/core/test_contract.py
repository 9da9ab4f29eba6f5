import io
import json
import random
import zipfile
from typing import Literal

import numpy as np
import plotly.graph_objects
import pytest

import mercek
from ml.core.catalogue import studies
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import Model, read_model, write_model
from ml.core.operation import Operation, Params, param
from ml.core.result import Figure, Table
from ml.core.runner import write_csv

MODEL = Model("crops.predict", "A model.", {"classes": ["ış"]}, {"weights": np.eye(3)})


@pytest.mark.parametrize(
    "study", [s for s in studies().values() if s.example], ids=lambda s: s.name
)
def test_each_example_runs_and_its_figures_are_valid_plotly(study, tmp_path):
    study.example.generate(tmp_path)
    result = mercek.run(study.example.operation, tmp_path, **study.example.params)
    assert result["summary"].endswith(".") and result["metrics"] and result["figures"]
    for figure in result["figures"]:
        plotly.graph_objects.Figure(figure["data"], figure["layout"])


def test_typed_values_match_choices_in_any_case_and_of_any_type():
    class Typed(Params):
        angle: Literal[0, 45] = param(0, help="An angle.")
        kind: Literal["svm", "knn"] = param("knn", help="A kind.")
        depth_m: float | None = param(None, ge=0, help="A depth.")

    operation = Operation("a.b", "", "", "image", Typed, None)
    params = operation.validate({"angle": "45", "kind": " SVM", "depth_m": ""})
    assert dict(params) == {"angle": 45, "kind": "svm", "depth_m": None}
    with pytest.raises(InputError, match="depth_m='nan'"):
        operation.validate({"depth_m": "nan"})


def test_a_figure_escapes_text_but_not_templates():
    figure = Figure("t", [{"x": ["<b>a</b> & b"], "hovertemplate": "%{x}<br>"}]).to_json()
    assert figure["data"] == [{"x": ["&lt;b&gt;a&lt;/b&gt; &amp; b"], "hovertemplate": "%{x}<br>"}]


def test_csv_defuses_formulas_and_leaves_numbers(tmp_path):
    write_csv(Table("t", "T", ["=a"], [["@x"], ["-2+3"], ["-2"], [-2.5], ["-"]]), tmp_path / "t")
    assert (tmp_path / "t").read_text().split() == ["'=a", "'@x", "'-2+3", "-2", "-2.5", "-"]


def test_the_cache_computes_once_and_recovers_from_a_damaged_entry(tmp_path):
    context, item, calls = Context(tmp_path, cache=tmp_path), Item("a", "ab12", None), []

    def compute():
        calls.append(1)
        return np.arange(3)

    assert (
        context.cached("r", item, compute).tolist() == context.cached("r", item, compute).tolist()
    )
    assert len(calls) == 1
    next(tmp_path.rglob("*.npy")).write_bytes(b"")
    assert context.cached("r", item, compute).tolist() == [0, 1, 2]


@pytest.fixture
def saved(tmp_path):
    write_model(MODEL, Context(tmp_path))
    return tmp_path / "model.mercek"


def rewritten(path, changes):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, content in (members | changes).items():
            new.writestr(name, content)
    return Item.from_path(path)


def test_a_model_comes_back_whole_and_only_for_its_own_operation(saved):
    model = read_model(Item.from_path(saved), "crops.predict")
    assert model.settings == MODEL.settings and (model.arrays["weights"] == np.eye(3)).all()
    with pytest.raises(InputError, match=r"for crops\.predict, not for wires\.predict"):
        read_model(Item.from_path(saved), "wires.predict")


def test_a_model_from_a_newer_version_is_refused(saved):
    with pytest.raises(InputError, match="newer Mercek"):
        read_model(rewritten(saved, {"manifest.json": json.dumps({"mercek_model": 99})}))


def test_an_array_of_objects_or_of_a_false_size_is_refused(saved):
    pickled, false = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(false, header)
    for array in (pickled, false):
        with pytest.raises(InputError, match="not a Mercek model"):
            read_model(rewritten(saved, {"arrays/weights.npy": array.getvalue()}))


def test_a_damaged_model_is_an_input_error_or_unchanged(saved):
    whole, chance, refused = saved.read_bytes(), random.Random(0), 0
    for _ in range(1000):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        saved.write_bytes(damaged)
        try:
            assert read_model(Item.from_path(saved)).settings == MODEL.settings
        except InputError:
            refused += 1
    assert refused > 500
