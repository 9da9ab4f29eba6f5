"""Rigs across two web processes, while those, Redis and PostgreSQL are killed or frozen.

    python -m benchmarks.console_faults [--only DRILL]

The processes stand behind nginx with TLS. It prints how long each fault took to be answered, and
exits with an error if any promise of docs/tracker-api.md fails.
"""

import argparse
import contextlib
import copy
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil
from redis import Redis as Client

from hardware.rig.protocol import Closing
from ml.core import limits
from tests.cluster import Cluster
from tests.rigs import Hardware, Viewer, doors, turn_slowly
from tests.servers import PASSWORD, eventually
from tests.services import S3, Postgres, Redis


@contextlib.contextmanager
def timed(what: str) -> Iterator[None]:
    start_s = time.monotonic()
    yield
    print(f"  {what:68}{time.monotonic() - start_s:6.2f} s", flush=True)


@contextlib.contextmanager
def frozen(process: Any) -> Iterator[None]:
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Drills:
    """The rig is on the `near` process, and its operator on the `far` one."""

    def __init__(self, cluster: Cluster, postgres: Postgres, redis: Redis, s3: S3) -> None:
        self.cluster, self.postgres, self.redis, self.s3 = cluster, postgres, redis, s3
        self.near, self.far = doors(cluster)
        self.webs = cluster.webs

    def new_rig(self, **fields: Any) -> dict[str, Any]:
        project = self.cluster.post("projects/", name="Field")["id"]
        return self.cluster.post("rigs/", project=project, name="Gate", **fields)

    @contextlib.contextmanager
    def turning(self, door: Any) -> Iterator[tuple[dict[str, Any], Hardware, Viewer]]:
        rig = self.new_rig(simulated=False, settings={"max_speed_dps": 1})
        with Hardware(self.near, rig, self.cluster.folder) as hardware, Viewer(door, rig) as ada:
            turn_slowly(ada, hardware)
            yield rig, hardware, ada

    def holder_killed(self) -> None:
        with self.turning(self.far) as (_, hardware, _):
            with timed("motion ends after the holder's process is killed"):
                self.webs[1].kill()
                eventually(lambda: not hardware.is_moving(), 20)
            self.webs[1].start()

    def holder_frozen(self) -> None:
        with self.turning(self.far) as (rig, hardware, ada):
            with frozen(self.webs[1].process), Client("127.0.0.1", self.redis.port) as client:
                with timed("motion ends after the holder's process freezes"):
                    eventually(lambda: not hardware.is_moving(), 20)
                eventually(lambda: not client.keys(f"*{rig['id']}*"), 20)  # no more frames cross
            ada.wait("state", online=True, holder=None, motion=False)

    def redis_frozen(self) -> None:
        with self.turning(self.near) as (rig, hardware, ada), Viewer(self.far, rig) as other:
            other.wait("frame")
            with frozen(self.redis.process):
                with timed("Stop arrives through the database while Redis is frozen"):
                    other.send(type="stop", id=0)
                    ada.wait("state", stopped_by="ada", motion=False)
                assert other.wait("reply", id=0)["detail"] == ""
                other.wait("state", online=False, stopped_by="ada")
            with timed("the rig is back after Redis thaws"):
                other.wait("state", online=True)
            assert not hardware.is_moving()

    def stop_outlives_its_process(self) -> None:
        with self.turning(self.near) as (rig, _, ada):
            self.redis.kill()
            with frozen(self.webs[0].process):
                assert "not confirmed" in self.far.post(f"rigs/{rig['id']}/stop/")["detail"]
                self.webs[1].kill()
            with timed("Stop arrives though Redis and the process that took it are dead"):
                ada.wait("state", stopped_by="ada", motion=False)
            self.webs[1].start()  # without Redis
            assert self.far.get(f"rigs/{rig['id']}/state/")["state"]["stopped_by"] == "ada"
            with timed("the rig is back after Redis restarts"):
                self.redis.start()
                eventually(lambda: self.far.get(f"rigs/{rig['id']}/")["online"])

    def database_killed(self) -> None:
        late = self.new_rig(simulated=False)
        with self.turning(self.far) as (rig, hardware, ada):
            self.postgres.kill()
            with Hardware(self.near, late, self.cluster.folder):
                time.sleep(3)
                assert hardware.is_moving()
                with timed("Stop is confirmed while PostgreSQL is dead"):
                    ada.do("stop")
                self.postgres.start()
                eventually(lambda: self.far.get(f"rigs/{late['id']}/")["online"], pause_s=0.2)
            ada.wait("state", stopped_by="ada", motion=False)
            self.wait_for_runs(rig, 1)

    def viewers(self) -> None:
        rig = self.new_rig(simulated=False)
        self.cluster.post("users/", username="bob", password=PASSWORD)
        self.cluster.post("members/", project=rig["project"], user="bob", role="editor")
        bob = copy.copy(self.cluster)
        bob.api = self.cluster.client()
        editor = bob._enter("/login/", username="bob", password=PASSWORD).token
        with contextlib.ExitStack() as stack:
            for number in range(limits.RIG_VIEWERS):
                door = (self.near, self.far)[number % 2]
                stack.enter_context(Viewer(door, rig, editor)).wait("state")
            time.sleep(1)
            late = stack.enter_context(Viewer(self.near, rig, editor))
            assert eventually(lambda: late.close_code, 20) == Closing.TOO_MUCH
            stack.enter_context(Viewer(self.near, rig)).wait("welcome", may_command=True)

    def simulated(self) -> None:
        rig = self.new_rig()
        with Viewer(self.near, rig) as one, Viewer(self.far, rig) as two:
            for viewer in (one, two):
                viewer.wait("frame")
            (host,) = [number for number, web in enumerate(self.webs) if _rigs_dialling(web)]
            ada, survivor = (one, two)[1 - host], self.webs[1 - host]
            ada.switch_on()
            ada.do("go_to", pan_deg=170, tilt_deg=0)
            ada.wait("frame", lambda frame: frame["telemetry"]["pose_deg"][0] > 5)
            ada.do("motion", on=False)
            self.wait_for_runs(rig, 1)
            ada.do("motion", on=True)
            ada.do("go_to", pan_deg=-170, tilt_deg=0)
            ada.wait("frame", lambda frame: frame["telemetry"]["speed_dps"][0] < -5)
            with timed("a simulated rig is taken over after its process is killed"):
                self.webs[host].kill()
                ada.wait("state", online=False)
                ada.wait("state", online=True, motion=False)
            self.webs[host].start()
            self.wait_for_runs(rig, 2)  # with the one that was cut short
            assert (_rigs_dialling(survivor), _rigs_dialling(self.webs[host])) == (1, 0)
            door = (self.near, self.far)[host]
            door.api.patch(f"rigs/{rig['id']}/", json={"detector": "motion"}).raise_for_status()
            ada.wait("state", online=False)
            ada.wait("state", online=True)
        eventually(lambda: not any(map(_rigs_dialling, self.webs)))

    def wait_for_runs(self, rig: dict[str, Any], count: int) -> None:
        done = {"project": rig["project"], "state": "succeeded"}
        eventually(lambda: self.cluster.get("runs/", **done)["count"] == count, pause_s=0.2)

    def two_installations(self) -> None:
        """The second is a copy, with the same key and the same rig."""
        rig, env = self.new_rig(simulated=False), self.cluster.env
        shared = {key: env[key] for key in env if key.startswith(("MERCEK_S3", "AWS_"))}
        self.cluster.stop()
        shared |= self.postgres.new_database(env["MERCEK_DATABASE_URL"].rpartition("/")[2])
        self.cluster.start()
        folder = self.cluster.folder / "copy"
        with Cluster(folder, webs=1, workers=0, **shared, **self.redis.variables()) as twin:
            twin.token = self.cluster.token
            with Hardware(self.near, rig, folder), Viewer(doors(twin)[0], rig) as stranger:
                with Viewer(self.far, rig) as ada:
                    ada.switch_on()
                    assert "not confirmed" in stranger.ask("stop")["detail"]
                    assert ada.newest["state"]["motion"]
                assert not any(state["online"] for state in stranger.all("state"))


def _rigs_dialling(web: Any) -> int:
    """How many of the process's own children have a socket to it."""
    count = 0
    for child in psutil.Process(web.process.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            count += any(
                one.raddr and one.raddr.port == web.port for one in child.net_connections()
            )
    return count


DRILLS: dict[str, Callable[[Drills], None]] = {
    drill.__name__: drill
    for drill in (
        *(Drills.holder_killed, Drills.holder_frozen, Drills.redis_frozen),
        *(Drills.stop_outlives_its_process, Drills.database_killed, Drills.viewers),
        *(Drills.simulated, Drills.two_installations),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", choices=DRILLS, default=DRILLS)
    names = parser.parse_args().only
    with (
        tempfile.TemporaryDirectory() as name,
        Postgres() as postgres,
        Redis() as redis,
        S3() as s3,
    ):
        shared = postgres.new_database() | redis.variables() | s3.new_bucket()
        with Cluster(Path(name), tls=True, workers=1, MERCEK_RIG_LINGER_S="1", **shared) as cluster:
            drills = Drills(cluster.sign_up(), postgres, redis, s3)
            try:
                for drill in names:
                    print(drill, flush=True)
                    DRILLS[drill](drills)
                assert "Traceback" not in cluster.log.read_text()
            except BaseException:
                print(cluster.log.read_text())
                raise


if __name__ == "__main__":
    main()
