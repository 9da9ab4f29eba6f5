"""Two servers that share PostgreSQL, Redis and S3 but no disk: large files, tiles and an outage.

python -m benchmarks.bucket [MEGABYTES]
"""

import contextlib
import hashlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.full_disk import MB, STUDY, Checks, noise
from tests import services
from tests.servers import MERCEK, Server, eventually

MOST_GROWTH_MB = 200
_FETCH = """
import django, resource, sys
django.setup()
from webapp import store
store.size(store.blob_key(sys.argv[1]))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
store.local_path(sys.argv[1])
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024)
"""


@contextlib.contextmanager
def two_servers(folder: Path) -> Iterator[tuple[Server, Server, services.S3]]:
    """The first has the only worker."""
    with services.Postgres() as postgres, services.Redis() as redis, services.S3() as s3:
        shared = postgres.new_database() | redis.variables() | s3.new_bucket() | STUDY
        for name in "ab":
            (folder / name).mkdir()
        alone = (*MERCEK, "serve", "--port", "0", "--no-worker")
        with Server(folder / "a", **shared) as a, Server(folder / "b", alone, **shared) as b:
            b.api.headers["Authorization"] = f"Bearer {a.sign_up().token}"
            yield a, b, s3


def copies_on(server: Server) -> set[str]:
    return {path.name for path in server.data.glob("copies/??/*")}


class Trial(Checks):
    def __init__(self, a: Server, b: Server, s3: services.S3) -> None:
        self.a, self.b, self.s3 = a, b, s3
        self.dataset, self.photo = a.new_dataset(), noise(0)
        upload = b.post("uploads/", dataset=self.dataset["id"], name="a.png", size=len(self.photo))
        b.api.post(f"uploads/{upload['id']}/parts/?offset=0", content=self.photo)
        a.get(f"datasets/{self.dataset['id']}/wait/")
        self.item = a.get("items/")["results"][0]["id"]

    def tiles(self) -> None:
        for viewer in ("sheets", "pictures"):
            self.a.get(f"{viewer}/{self.item}/tiles/")
            got = [s.api.get(f"{viewer}/{self.item}/tiles/0/1/1/") for s in (self.a, self.b)]
            same = got[1].status_code == 200 and got[0].content == got[1].content
            self.check(f"a tile of {viewer} comes from the server that did not build it", same)

    def large_file(self, megabytes: int) -> None:
        about = {"project": self.dataset["project"], "operation": "disk.write"}
        run, peak = self.b.post("runs/", **about, params={"megabytes": megabytes}), 0
        while (run := self.b.get(f"runs/{run['id']}/wait/", timeout=1))["finished"] is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, *(child.memory_info().rss for child in self.a.family()))
        seen = run["error"] or f"the largest child had {peak // MB} MB"
        self.check(f"a run stores {megabytes} MB", not run["error"], seen)
        url, digest = f"runs/{run['id']}/files/zeros/", hashlib.sha256()
        started = time.perf_counter()
        tail = self.b.api.get(url, headers={"Range": "bytes=-10"})
        seen = f"{time.perf_counter() - started:.2f} s"
        self.check("its last bytes come alone", tail.content == bytes(10), seen)
        with self.b.watching_memory() as samples, self.b.api.stream("GET", url) as response:
            for piece in response.iter_bytes():
                digest.update(piece)
        sha256, grown = digest.hexdigest(), (max(samples) - samples[0]) // MB
        whole = response.headers["ETag"] == f'"{sha256}"' and sha256 not in copies_on(self.b)
        self.check("it streams whole", whole and grown < MOST_GROWTH_MB, f"{grown} MB more memory")
        env = self.a.env | {"DJANGO_SETTINGS_MODULE": "webapp.settings"}
        grown = int(subprocess.check_output([sys.executable, "-c", _FETCH, sha256], env=env))
        self.check("it is fetched", grown < MOST_GROWTH_MB, f"{grown} MB more memory")

    def outage(self) -> None:
        a, b, pk, photo = self.a, self.b, self.dataset["id"], noise(1)
        run = a.post("runs/", dataset=pk, operation="lab.count", params={"seconds": 3})
        upload = a.post(
            "uploads/", dataset=a.new_dataset("Late")["id"], name="b.png", size=len(photo)
        )
        part = f"uploads/{upload['id']}/parts/?offset=0"
        self.s3.kill()
        asked = {
            "a download": b.api.get(f"items/{self.item}/file/"),
            "a thumbnail": b.api.get(f"items/{self.item}/thumbnail/"),
            "an export": b.api.get(f"projects/{self.dataset['project']}/export/"),
            "a part": b.api.post(part, content=photo),
        }
        for what, response in asked.items():
            said = response.status_code == 503 and "file store" in response.text
            self.check(f"without S3, {what} gets 503", said, "" if said else response.text[:200])
        time.sleep(5)
        self.s3.start()
        eventually(lambda: b.api.post(part, content=photo).is_success, 120)
        run = a.get(f"runs/{run['id']}/wait/", timeout=120)
        self.check("the run goes on afterwards", run["state"] == "succeeded", run["error"])
        late = a.get(f"datasets/{upload['dataset']}/wait/", timeout=120)
        self.check("and so does the upload", late["item_count"] == 1)

    def emptying(self) -> None:
        sha256 = hashlib.sha256(self.photo).hexdigest()
        self.check("both have a copy", sha256 in copies_on(self.a) & copies_on(self.b))
        self.a.api.delete(f"projects/{self.dataset['project']}/").raise_for_status()
        freed = self.a.post("bin/empty/")["freed_bytes"]
        gone = eventually(lambda: sha256 not in copies_on(self.a) | copies_on(self.b))
        self.check("emptying on one clears both", gone, f"{freed // MB} MB freed")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, two_servers(Path(folder)) as parts:
        trial = Trial(*parts)
        trial.tiles()
        trial.outage()
        trial.large_file(int(sys.argv[1]) if sys.argv[1:] else 3000)
        trial.emptying()
        logs = "".join(server.log.read_text() for server in parts[:2])
        trial.check("no traceback was logged", "Traceback" not in logs)
        if trial.failures:
            print(logs[-6000:])
    return 1 if trial.failures else 0


if __name__ == "__main__":
    sys.exit(main())
