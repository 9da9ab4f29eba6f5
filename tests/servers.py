"""Real servers on loopback, and what tests need to drive them."""

import contextlib
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
import psutil
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
MERCEK = [sys.executable, "-m", "mercek"]
PASSWORD = "a-long-test-phrase"


def require(condition, reason):
    """Skip the test without it, except in CI, where nothing may be skipped."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def find_chromium():
    """The headless shell first: it draws the same pages, without the cost of a window."""
    chosen = os.environ.get("CHROMIUM", "chromium-headless-shell")
    names = (chosen, "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def picture(shade=0, kind="PNG"):
    file = io.BytesIO()
    Image.new("RGB", (24, 16), (shade, 90, 30)).save(file, kind)
    return file.getvalue()


def eventually(check, timeout_s=60, pause_s=0.02):
    """The first true value of `check()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(pause_s)
    return value


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def user_environment(**extra):
    """This process's environment, without what the test settings added."""
    ours = ("MERCEK_", "DJANGO_", "PYTHONPATH", "PYTHONSAFEPATH")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
    return kept | {"MERCEK_SSD_DOWNLOAD": "0"} | extra


class Server:
    def __init__(self, folder, command=(*MERCEK, "serve", "--port", "0"), cwd=None, **env):
        self.data, self.log = folder / "data", folder / "server.log"
        self.command, self.cwd = command, cwd or folder
        self.env = user_environment(MERCEK_DATA=str(self.data), **env)
        self.token = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.cwd, env=self.env, stdout=log, stderr=log, process_group=0
            )
        self.url = eventually(self._address, 300)
        self.port = int(self.url.rpartition(":")[2])
        links = re.findall(r"http://\S+/setup/\S+", self.log.read_text())
        self.setup_link = links[0] if links else None
        self.api = self.client("/api/v1/")
        if self.token:
            self.api.headers["Authorization"] = f"Bearer {self.token}"
        return self

    def _address(self):
        assert self.process.poll() is None, self.log.read_text()
        found = re.search(r"Mercek is at (http://\S+)/ ", self.log.read_text())
        return found and found[1]

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    @contextlib.contextmanager
    def watching_memory(self):
        """A growing list of the web process's resident bytes."""
        web, samples, done = psutil.Process(self.process.pid), [], threading.Event()

        def sample():
            while not done.wait(0.005):
                samples.append(web.memory_info().rss)

        threading.Thread(target=sample, daemon=True).start()
        try:
            yield samples
        finally:
            done.set()

    def stop(self):
        """As Ctrl-C does."""
        self.api.close()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)
        try:
            return self.process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise

    def client(self, path=""):
        return httpx.Client(base_url=self.url + path, timeout=120)

    def sign_up(self, username="ada"):
        """Create the administrator through the one-time link, and give `api` their token."""
        return self._enter(
            self.setup_link, username=username, password1=PASSWORD, password2=PASSWORD
        )

    def start_afresh(self):
        """Act as a new administrator, ada, who has nothing. Earlier users give up their names."""
        for user in self.get("users/", page_size=1000)["results"]:
            if user["username"] != (retired := f"former{user['id']}"):
                self.api.patch(
                    f"users/{user['id']}/", json={"username": retired}
                ).raise_for_status()
        self.post("users/", username="ada", password=PASSWORD, administrator=True)
        return self._enter("/login/", username="ada", password=PASSWORD)

    def _enter(self, address, **form):
        with self.client() as visitor:
            visitor.get(address)
            form["csrfmiddlewaretoken"] = visitor.cookies["mercek_csrf"]
            assert visitor.post(address, data=form).status_code == 302
            headers = {"X-CSRFToken": visitor.cookies["mercek_csrf"]}
            made = visitor.post("/api/v1/tokens/", json={"name": "tests"}, headers=headers)
            self.session = visitor.cookies["mercek_session"]
        self.token = made.json()["token"]
        self.api.headers["Authorization"] = f"Bearer {self.token}"
        return self

    def get(self, path, **query):
        return self.api.get(path, params=query).raise_for_status().json()

    def post(self, path, **body):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def new_dataset(self, name="Photos"):
        return self.post("datasets/", project=self.post("projects/", name=name)["id"], name=name)

    def upload(self, dataset, name, path):
        upload = self.post("uploads/", dataset=dataset["id"], name=name, size=path.stat().st_size)
        with path.open("rb") as file:
            while part := file.read(upload["part_size"]):
                url = f"uploads/{upload['id']}/parts/?offset={upload['received']}"
                upload = self.api.post(url, content=part).raise_for_status().json()
