import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import ROOT, Server, find_chromium, require, user_environment

expect.set_options(timeout=60_000)


# For a module only: Playwright keeps an event loop running, and Django's ORM refuses to run in one.
@pytest.fixture(scope="module")
def browser():
    program = find_chromium()
    require(program, "Chromium is not on the PATH; CHROMIUM may name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a blocked resource or a call to another host."""
    faults = []

    def heard(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def requested(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    with browser.new_context() as context:
        page = context.new_page()
        page.on("console", heard)
        page.on("request", requested)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert faults == []


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """An empty data folder, which saves each server its migrations. test_installs does without."""
    data = tmp_path_factory.mktemp("migrated") / "data"
    command = [sys.executable, "manage.py", "migrate", "--verbosity", "0"]
    subprocess.run(command, cwd=ROOT, env=user_environment(MERCEK_DATA=str(data)), check=True)
    return data


@pytest.fixture
def server(tmp_path, page, migrated):
    shutil.copytree(migrated, tmp_path / "data")
    with Server(tmp_path, MERCEK_STUDIES="tests.lab_study") as server:
        yield server
        page.close()  # or its websocket would report the stopped server as a fault
    assert "Traceback" not in server.log.read_text()
