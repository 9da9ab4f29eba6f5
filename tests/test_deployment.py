"""The files under deploy/, and the settings for a public address."""

import re
import socketserver
import subprocess
import sys
import threading
from contextlib import ExitStack

import httpx
import pytest

from ml.core import limits
from tests.cluster import Nginx
from tests.servers import ROOT, user_environment
from tests.services import free_ports

PACKAGES = ("deploy", "hardware", "mercek", "ml", "webapp")


def test_the_manual_lists_every_variable():
    sources = [path for name in PACKAGES for path in (ROOT / name).rglob("*.py")]
    texts = (path.read_text("utf-8") for path in [*sources, *(ROOT / "deploy").glob("[!.]*")])
    used = {name for text in texts for name in re.findall(r"\bMERCEK_[A-Z0-9_]+", text)}
    manual = (ROOT / "docs/deployment.md").read_text("utf-8")
    assert set(re.findall(r"^\| `(MERCEK_\w+)` \|", manual, re.M)) == used


def test_the_deployment_check_is_clean(tmp_path):
    env = user_environment(MERCEK_DATA=str(tmp_path), MERCEK_URL="https://lab.example.org")
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "DEBUG"]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    # The one is the advice to join browsers' preload list.
    assert (done.stdout, done.stderr) == ("System check identified no issues (1 silenced).\n", "")


def test_nginx_has_the_limits_of_the_server():
    site = (ROOT / "deploy/nginx.conf").read_text()
    assert f"client_max_body_size {limits.REQUEST_BYTES // limits.MB}m;" in site
    assert int(re.search(r"proxy_read_timeout (\d+)s", site)[1]) > limits.WAIT_SECONDS


class Dying(socketserver.StreamRequestHandler):
    """A web process that is killed before it answers."""

    def handle(self):
        self.server.heard.append(self.rfile.readline().split()[0].decode())


@pytest.mark.parametrize(("method", "tries"), [("GET", 2), ("POST", 1), ("PATCH", 1)])
def test_nginx_tries_the_next_process_unless_a_change_may_have_arrived(method, tries):
    heard = []
    with ExitStack() as stack:
        ports = free_ports(1)  # of a process that is down
        for _ in range(2):
            web = stack.enter_context(socketserver.TCPServer(("127.0.0.1", 0), Dying))
            web.heard = heard
            threading.Thread(target=web.serve_forever, args=[0.01]).start()
            stack.callback(web.shutdown)
            ports.append(web.server_address[1])
        nginx = stack.enter_context(Nginx(ports))
        assert httpx.request(method, f"{nginx.url}/join/a-secret/", verify=False).status_code == 502
        assert "a-secret" not in nginx.log.read_text()
    assert heard == [method] * tries
