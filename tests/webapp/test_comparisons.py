"""The verdict and what lies behind it, over REST and on the page."""

import io
import json

import pytest

from ml.core.result import ScoredRow, Table
from ml.core.runner import write_rows
from tests.servers import picture
from webapp import store
from webapp.accounts.models import Project
from webapp.experiments.models import Experiment, Metric, Run

MARKUP = "<b>x</b>"


@pytest.fixture
def scored(ada):
    """Writes a run that got the first `wrong` of 200 items wrong."""
    project = Project.objects.get(pk=ada.new_dataset()["project"])
    experiment = Experiment.objects.create(project=project, name="Trial")
    inputs = store.keep_json([{"name": f"{n}.png", "sha256": f"{n:064}"} for n in range(200)])

    def write(wrong, outputs=(), **params):
        answers = [(MARKUP, 1.0)] * wrong + [("=1+1", 0.0)] * (200 - wrong)
        rows = [
            ScoredRow(f"{n}.png", f"{n:064}", f"plot {n % 10}", n % 5, "=1+1", *answer)
            for n, answer in enumerate(answers)
        ]
        write_rows(Table("scored", "", ScoredRow._fields, rows), text := io.StringIO())
        files = {"scored.csv": store.keep_text(text.getvalue()), **dict(outputs)}
        run = Run.objects.create(
            project=project,
            experiment=experiment,
            number=Run.objects.count() + 1,
            operation="lab.guess",
            params=params,
            inputs=inputs,
            synthetic=False,
            state="succeeded",
            split=json.dumps(params.get("seed")),
            outputs={name: {"sha256": sha256, "size": 1} for name, sha256 in files.items()},
        )
        Metric.objects.create(
            run=run, name="accuracy", value=1 - wrong / 200, unit="share", better="higher"
        )
        return str(run.pk)

    return write


def test_the_verdict_names_the_winner_and_pages_through_the_disagreements(scored, ada):
    runs = [scored(150, method="poor"), scored(10, method="good"), scored(60, method="fair")]
    found = ada.call("get", "comparisons/", run=runs)
    assert found["summary"].startswith("Run 2: good is better than each of the other 2")
    assert found["winner"] == found["names"][1] and len(found["pairs"]) == 3
    assert found["confusions"][1]["counts"] == [[0, 0], [10, 190]]
    rest = ada.call("get", "comparisons/", run=runs, pair=1, start=100)
    assert (rest["disagreement_count"], len(rest["disagreements"])) == (140, 40)
    assert {(one["ahead"], one["behind"]) for one in rest["disagreements"]} == {("=1+1", MARKUP)}
    assert "pair" in ada.call("get", "comparisons/", 400, run=runs, pair=3)["fields"]


def test_the_page_groups_repeats_and_keeps_labels_as_text(scored, ada):
    runs = [scored(wrong + 2 * s, k=wrong, seed=s) for wrong in (10, 150) for s in range(3)]
    page = ada.get("/compare/", {"run": runs}).content.decode()
    assert "Run 1: k=10 (mean of 3 seeds) is better than Run 4" in page and "94.0% ± 1.0%" in page
    assert "&lt;b&gt;x" in page and MARKUP not in page and "start=100" in page


def test_pictures_of_one_name_stand_side_by_side(scored, ada, tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    outputs = {"restored/a.png": store.keep_file(tmp_path / "a.png")}
    runs = [scored(0, outputs, k=1), scored(0, outputs, k=2)]
    (row,) = ada.call("get", "comparisons/", run=runs)["pictures"]
    assert [one["caption"] for one in row["pictures"]] == ["Run 1: k=1", "Run 2: k=2"]
    assert ada.get(row["pictures"][1]["url"])["Content-Type"] == "image/jpeg"
