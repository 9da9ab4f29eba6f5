"""Real PostgreSQL, Redis and S3 servers on loopback, each in a throwaway folder."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil

from tests.servers import ROOT, eventually, is_alive, require

SECRET_KEY = "a-key-for-tests-only-that-is-long-enough-for-the-deployment-check"


def free_ports(count):
    """From below the range that the system hands out, so that no connection takes one meanwhile."""
    ports = []
    while len(ports) < count:
        port = 10_000 + uuid.uuid4().int % 10_000
        with socket.socket() as probe:
            if port not in ports and probe.connect_ex(("127.0.0.1", port)):
                ports.append(port)
    return ports


def find(name):
    """On the PATH, or where Debian or `.ci/run` puts it."""
    places = [os.environ["PATH"], "/usr/sbin", ROOT / ".venv/services/bin"]
    places += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    program = shutil.which(name, path=os.pathsep.join(map(str, places)))
    require(program, f"{name} is not on the PATH")
    return program


class Service:
    """It keeps its port and its data through `kill()` and another `start()`."""

    user = None

    def __init__(self):
        (self.port,) = free_ports(1)

    def __enter__(self):
        # Not under pytest's own folder, which another account cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="mercek-service-"))
        self.log = self.folder / "log"
        self.prepare()
        return self.start()

    def __exit__(self, *error):
        self.kill()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.user
            )

        def is_up():
            assert self.process.poll() is None, self.log.read_text()
            return self.answers()

        eventually(is_up)
        return self

    def answers(self):
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    def kill(self):
        """With no chance to tidy up."""
        if self.process.poll() is not None:
            return
        self.process.send_signal(signal.SIGSTOP)  # so that it starts no further child
        children = psutil.Process(self.process.pid).children(recursive=True)
        subprocess.run(["kill", "-KILL", str(self.process.pid), *(str(c.pid) for c in children)])
        self.process.wait()
        eventually(lambda: not any(map(is_alive, children)))


class Postgres(Service):
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--auth=trust", "--username=mercek", "--encoding=UTF8", "--no-sync"]
        command = [find("initdb"), *options, "--locale=C.UTF-8", "data"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        # Without fsync it still survives SIGKILL, though not a power cut.
        options = ["-c", "fsync=off", "-k", self.folder, "-h", "127.0.0.1", "-p", str(self.port)]
        return [find("postgres"), "-D", "data", *options]

    def url(self, database="postgres"):
        return f"postgres://mercek@127.0.0.1:{self.port}/{database}"

    def answers(self):
        return not subprocess.run([find("pg_isready"), "--quiet", "-d", self.url()]).returncode

    def new_database(self, template="template0"):
        import psycopg

        name = f"mercek_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return {"MERCEK_DATABASE_URL": self.url(name), "MERCEK_SECRET_KEY": SECRET_KEY}


class Redis(Service):
    def command(self):
        return [find("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def variables(self):
        return {"MERCEK_REDIS_URL": f"redis://127.0.0.1:{self.port}/0"}


class S3(Service):
    """SeaweedFS."""

    KEYS = {"AWS_ACCESS_KEY_ID": "mercek", "AWS_SECRET_ACCESS_KEY": "for-tests-only"}

    def prepare(self):
        self.url = f"http://127.0.0.1:{self.port}"
        key, secret = self.KEYS.values()
        (self.folder / "s3.json").write_text(
            '{"identities": [{"name": "mercek", "actions": ["Admin"], '
            f'"credentials": [{{"accessKey": "{key}", "secretKey": "{secret}"}}]}}]}}'
        )
        ports = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
        ]
        self.options = dict(zip([*ports, "s3.port.grpc"], free_ports(7), strict=True)) | {
            **{"ip": "127.0.0.1", "dir": self.folder, "master.peers": "none"},
            **{"master.telemetry": "false", "master.volumeSizeLimitMB": 1024, "volume.max": 1000},
            **{"volume.minFreeSpace": "100MiB", "filer.localSocket": self.folder / "filer.sock"},
            **{"s3": "true", "s3.port": self.port, "s3.port.iceberg": 0, "s3.config": "s3.json"},
            "s3.localSocket": self.folder / "s3.sock",
        }

    def command(self):
        return [find("weed"), "server", *(f"-{key}={value}" for key, value in self.options.items())]

    def client(self):
        import boto3

        keys = {name.lower(): value for name, value in self.KEYS.items()}
        return boto3.client("s3", "us-east-1", endpoint_url=self.url, **keys)

    def new_bucket(self):
        name = f"mercek-{uuid.uuid4().hex}"
        self.client().create_bucket(Bucket=name)
        place = {"MERCEK_S3_BUCKET": name, "MERCEK_S3_ENDPOINT": self.url}
        # Whatever a test does to the keys, boto3 must not go looking for a cloud's own.
        return place | self.KEYS | {"AWS_EC2_METADATA_DISABLED": "true"}
