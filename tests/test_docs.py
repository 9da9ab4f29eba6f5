"""The manual's examples are run as they are printed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mercek
from tests.manual import DOCS, example
from tests.servers import ROOT, require, user_environment


def run(language, code, folder, **variables):
    program = [sys.executable, "-c"] if language == "python" else ["sh", "-ec"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = user_environment(PATH=path, **variables)
    done = subprocess.run([*program, code], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_rest_journey_gives_the_numbers_of_a_local_run(server, shared_data, tmp_path):
    photos, group = shared_data / "crops" / "arabidopsis_tray031", "pot"
    variables = {"SERVER": server.url, "TOKEN": server.token, "PHOTOS": str(photos), "GROUP": group}
    printed = run("python", example("api.md", "python"), tmp_path, **variables)
    settings = {"label": "stage", "group": group, "method": "paper"}
    local = mercek.run("crops.train", photos, **settings, out=tmp_path / "local")
    assert re.search(r"\d+% Trying settings", printed) and "% confidence" in printed
    assert f". [{local['metrics']['accuracy']}, " in printed and "Run 2: classifier=knn" in printed
    assert (tmp_path / "model.mercek").read_bytes() == (
        tmp_path / "local/model.mercek"
    ).read_bytes()


def test_the_curl_example_lists_the_operations(server, tmp_path):
    require(shutil.which("curl"), "curl is not on the PATH")
    printed = run("sh", example("api.md", "sh"), tmp_path, SERVER=server.url, TOKEN=server.token)
    assert {"crops.train", "light.measure"} <= {op["name"] for op in json.loads(printed)}


@pytest.mark.parametrize("language", ["sh", "python"])
def test_the_local_examples_train(season, tmp_path, language):
    shutil.copytree(season, tmp_path / "photos")
    assert "95% interval" in run(language, example("command-line.md", language), tmp_path)
    assert (tmp_path / "trained" / "model.mercek").exists()


def test_the_example_study_runs_on_the_server_and_locally(server, added_studies, season, tmp_path):
    photo, dataset = next(season.rglob("*.jpg")), server.new_dataset()
    server.upload(dataset, photo.name, photo)
    server.get(f"datasets/{dataset['id']}/wait/")
    asked = {"operation": "light.measure", "dataset": dataset["id"], "params": {"dark_below": 255}}
    assert server.get(f"runs/{server.post('runs/', **asked)['id']}/wait/")["metrics"] == {"dark": 1}
    command = f"mercek run light.measure '{photo}' --set dark_below=0 --out out"
    assert "0 of 1 photos are dark." in run("sh", command, tmp_path, **added_studies)


def test_the_parameter_reference_is_current(tmp_path):
    printed = run("sh", "python -m mercek.reference", tmp_path, PYTHONUTF8="1")
    assert printed == (DOCS / "operations.md").read_text("utf-8"), "run `make reference`"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
