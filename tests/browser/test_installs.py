"""Each way to install, in a new environment outside the checkout, trains through the pages."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions

import pytest

from tests.browser import steps
from tests.servers import ROOT, Server, require, user_environment

GIGABYTES = re.compile(r"torch|triton|nvidia|cuda")


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=user_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def lend_torch(place):
    """Let the new environment see this one's torch and GPU libraries, and nothing else of it.

    pip then finds them installed. They lie outside its environment, so it will not change them.
    """
    lent = place / "lent"
    lent.mkdir()
    for package in distributions():
        if GIGABYTES.match(package.name):
            for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (lent / name).exists():
                    (lent / name).symlink_to(package.locate_file(name))
    (packages,) = (place / "env").glob("lib/*/site-packages")
    (packages / "lent.pth").write_text(str(lent))


@pytest.fixture(scope="module")
def place(tmp_path_factory, profile):
    """A folder with a copy of the source, as a git repository, and a new environment."""
    require(shutil.which("git"), "git is not on the PATH")
    place = tmp_path_factory.mktemp("installs")
    clutter = shutil.ignore_patterns(
        ".venv", ".git", ".*_cache", ".hypothesis", "node_modules", "__pycache__"
    )
    source = shutil.copytree(ROOT, place / "source", ignore=clutter)
    someone = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], [*someone, "commit", "--no-gpg-sign", "-m", "Copy"]):
        call("git", *words, cwd=source)
    call(sys.executable, "-m", "venv", "env", cwd=place)
    lend_torch(place)
    yield place
    shutil.rmtree(place)


def pip(place, *words):
    call(place / "env/bin/pip", "uninstall", "--yes", "mercek", cwd=place)
    call(place / "env/bin/pip", "install", "--no-compile", *words, cwd=place / "source")
    assert not list((place / "env").glob("lib/*/site-packages/torch")), "torch came again"


def trains_through_its_pages(page, server):
    with server:
        steps.sign_up(page, server)
        steps.train_on_the_example(page)
    assert "Traceback" not in server.log.read_text()


def test_mercek_serve(page, place, tmp_path):
    call(sys.executable, "-m", "build", "--outdir", place / "dist", cwd=place / "source")
    pip(place, *(place / "dist").glob("*.whl"))
    (tmp_path / "ml.py").write_text("raise SystemExit('imported from the current folder')")
    command = [place / "env/bin/mercek", "serve", "--port", "0"]
    trains_through_its_pages(page, Server(tmp_path, command))


def test_runserver(page, place, tmp_path):
    pip(place, "-r", "requirements.txt")
    manage = [place / "env/bin/python", "manage.py"]
    server = Server(tmp_path, [*manage, "runserver", "127.0.0.1:0"], cwd=place / "source")
    subprocess.run([*manage, "migrate"], cwd=server.cwd, env=server.env, check=True)
    trains_through_its_pages(page, server)
