"""Each way to install, in a new environment, gives a result through the pages."""

import re
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution

import pytest
from packaging.requirements import Requirement

from tests.browser import steps
from tests.servers import ROOT, Server, user_environment


def call(*command):
    done = subprocess.run(command, cwd=ROOT, env=user_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def declared_dependencies():
    """The installed distributions that pyproject.toml's plain dependencies lead to."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    waiting, seen = [(line, "") for line in project["dependencies"]], set()
    while waiting:
        line, asked_with = waiting.pop()
        needed = Requirement(line)
        if needed.marker and not needed.marker.evaluate({"extra": asked_with}):
            continue
        for extra in {"", *needed.extras}:
            if (needed.name, extra) not in seen:
                seen.add((needed.name, extra))
                waiting += [(line, extra) for line in distribution(needed.name).requires or ()]
    return [distribution(name) for name, extra in seen if not extra]


@pytest.fixture(scope="module")
def lent(tmp_path_factory):
    """Links to the declared dependencies and nothing else. They are gigabytes to unpack."""
    folder = tmp_path_factory.mktemp("lent")
    for package in declared_dependencies():
        names = set(re.findall("^[^/,]+", package.read_text("RECORD"), re.M))
        for name in names - {"..", "__pycache__"}:
            if not (folder / name).is_symlink():
                (folder / name).symlink_to(package.locate_file(name))
    return folder


@pytest.fixture
def install(lent, tmp_path):
    """Runs `pip install` in a new environment, and gives the folder of its programs."""

    def install(*words):
        venv.create(tmp_path / "env", symlinks=True)
        (packages,) = tmp_path.glob("env/lib/*/site-packages")
        (packages / "lent.pth").write_text(str(lent))
        pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
        call(*pip, "install", "--no-compile", *words)
        assert [path.name.partition("-")[0] for path in packages.glob("*.dist-info")] == ["mercek"]
        return tmp_path / "env/bin"

    return install


def runs_an_example(page, server, title):
    with server:
        steps.sign_up(page, server)
        steps.run_the_example(page, title)
    assert "Traceback" not in server.log.read_text()


def test_mercek_serve(page, install, tmp_path):
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist")
    programs = install("--no-index", *tmp_path.glob("dist/*.whl"))
    (tmp_path / "ml.py").write_text("raise SystemExit('imported from the current folder')")
    command = [programs / "mercek", "serve", "--port", "0"]
    runs_an_example(page, Server(tmp_path, command), "Crop stages")


def test_runserver(page, install, tmp_path):
    manage = [install("-r", "requirements.txt") / "python", "manage.py"]
    server = Server(tmp_path, [*manage, "runserver", "127.0.0.1:0"], cwd=ROOT)
    subprocess.run([*manage, "migrate"], cwd=server.cwd, env=server.env, check=True)
    runs_an_example(page, server, "Ground-penetrating")
