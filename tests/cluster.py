"""Web processes and workers, each with a folder of its own, behind the shipped nginx site."""

import contextlib
import os
import re
import signal
import ssl
import subprocess

import httpx

from tests.servers import MERCEK, ROOT, Server, eventually, user_environment
from tests.services import Service, find, free_ports


class Part:
    """One `mercek` process. It keeps its folder, port and log through `kill()` and `start()`."""

    def __init__(self, folder, arguments, greeting, variables, port=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data, self.log = folder, folder / "data", folder / "log"
        self.command, self.greeting = [*MERCEK, *arguments], greeting
        self.env = user_environment(**variables, MERCEK_DATA=str(self.data))
        self.port, self.url = port, port and f"http://127.0.0.1:{port}"
        self.process = None

    def launch(self):
        with self.log.open("a") as log:
            self.log_start = log.tell()
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log, process_group=0
            )
        return self

    def wait(self):
        def has_greeted():
            assert self.process.poll() is None, self.log.read_text()
            return self.greeting.encode() in self.log.read_bytes()[self.log_start :]

        eventually(has_greeted, 300)
        return self

    def start(self):
        return self.launch().wait()

    def kill(self):
        """The process alone, with no chance to tidy up."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        """As systemd does. Gives the exit status."""
        if not self.process:
            return None
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)


class Nginx(Service):
    """deploy/nginx.conf with only its addresses changed, and without `tls` its certificate gone."""

    def __init__(self, upstream_ports, tls=False):
        self.port, self.plain_port = free_ports(2)
        self.upstream_ports, self.tls = upstream_ports, tls
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def prepare(self):
        self.folder.chmod(0o755)  # started by root, nginx works as nobody
        self.certificate = self.folder / "fullchain.pem"
        listen = f"listen 127.0.0.1:{self.port}"
        servers = "".join(f"server 127.0.0.1:{port}\\1" for port in self.upstream_ports)
        changes = {
            r"server 127.0.0.1:8001(.*\n).*:8002.*\n": servers,
            "listen 80": f"listen 127.0.0.1:{self.plain_port}",
            "listen 443( ssl http2)": listen + r"\1" * self.tls,
        }
        if self.tls:
            changes["/etc/ssl/mercek"] = str(self.folder)
            self._certify()
        else:
            changes["ssl_certificate.*"] = ""
        site = (ROOT / "deploy/nginx.conf").read_text()
        for shipped, ours in changes.items():
            site, count = re.subn(shipped, ours, site)
            assert count, shipped
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};\n" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            "daemon off; pid nginx.pid; error_log stderr; events { worker_connections 2048; }\n"
            f"http {{\n{folders}{site}}}\n"
        )

    def _certify(self):
        options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        names = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        files = "-keyout privkey.pem -out fullchain.pem"
        command = [find("openssl"), *f"{options} {names} {files}".split()]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def command(self):
        return [find("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


class Cluster(Server):
    """A `Server` at nginx's address. Its parts are `webs`, `workers` and `nginx`.

    `variables` name what the parts share:
    `Cluster(folder, **postgres.new_database(), **redis.variables(), **s3.new_bucket())`.
    """

    def __init__(self, folder, tls=False, webs=2, workers=2, **variables):
        ports = free_ports(webs)
        self.folder, self.token = folder, None
        self.nginx = Nginx(ports, tls)
        self.url, self.port = self.nginx.url, self.nginx.port
        variables |= {"MERCEK_URL": self.url, "MERCEK_PROXIES": "127.0.0.1"}
        serve = ("serve", "--no-worker", "--port")
        self.webs = [
            Part(folder / f"web{n}", [*serve, str(port)], "Mercek is at", variables, port)
            for n, port in enumerate(ports)
        ]
        self.workers = [
            Part(folder / f"worker{n}", ["worker"], "Mercek's worker", variables)
            for n in range(workers)
        ]
        self.parts = [*self.webs, *self.workers]
        self.env = self.webs[0].env

    def start(self):
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.nginx)
            for part in self.parts:
                stack.callback(part.stop)
            self.parts[0].start()  # which migrates
            for part in [part.launch() for part in self.parts[1:]]:
                part.wait()
            links = re.findall(r"/setup/\S+", self.webs[0].log.read_text())
            self.setup_link = self.url + links[0] if links else None
            self.api = stack.enter_context(self.client("/api/v1/"))
            if self.token:
                self.api.headers["Authorization"] = f"Bearer {self.token}"
            self.running = stack.pop_all()
        return self

    def client(self, path="", source="127.0.0.1"):
        """One that trusts the certificate, and names its origin as a browser does."""
        trust = self.nginx.tls and ssl.create_default_context(cafile=self.nginx.certificate)
        options = {"transport": httpx.HTTPTransport(verify=trust, local_address=source)}
        options["headers"] = {"Origin": self.url}
        return httpx.Client(base_url=self.url + path, timeout=120, **options)

    def stop(self):
        self.running.close()

    @property
    def log(self):
        """Every part's log so far, in one file."""
        logs = (f"== {part.folder.name}\n{part.log.read_text()}" for part in self.parts)
        (self.folder / "cluster.log").write_text("".join(logs))
        return self.folder / "cluster.log"
