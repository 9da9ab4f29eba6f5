"""A rig on one web process and its operator on another. benchmarks/console_faults.py goes on."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from redis import Redis as Client

from hardware.rig import protocol
from ml.core.errors import InputError
from tests import services
from tests.cluster import Cluster
from tests.rigs import Hardware, Viewer, doors, turn_slowly
from tests.servers import eventually, picture
from webapp.one_redis import Comparison


@pytest.fixture(scope="module")
def redis():
    """Its own, since it is killed."""
    with services.Redis() as server:
        yield server


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis, s3):
    shared = postgres.new_database() | redis.variables() | s3.new_bucket()
    with Cluster(tmp_path_factory.mktemp("rigs"), workers=0, **shared) as cluster:
        yield cluster.sign_up()
    assert "Traceback" not in cluster.log.read_text()


@pytest.fixture(scope="module")
def near(cluster):
    return doors(cluster)[0]


@pytest.fixture(scope="module")
def far(cluster):
    return doors(cluster)[1]


@pytest.fixture
def rig(far):
    project = far.post("projects/", name="Field")["id"]
    slow = {"max_speed_dps": 2}
    return far.post("rigs/", project=project, name="Gate", simulated=False, settings=slow)


@pytest.fixture
def hardware(near, rig, tmp_path):
    with Hardware(near, rig, tmp_path) as hardware:
        yield hardware


def test_rest_works_from_afar_and_frames_cross_only_when_wanted(near, far, rig, hardware, redis):
    url = f"rigs/{rig['id']}/"
    eventually(lambda: far.get(f"{url}state/")["frame"])
    assert far.get("rigs/", project=rig["project"])["results"][0]["online"]
    with Client(host="127.0.0.1", port=redis.port) as client:
        assert not client.keys(f"*{rig['id']}*")
        assert far.api.get(f"{url}snapshot/").content.startswith(b"\xff\xd8")
        with Viewer(far, rig) as ada:
            eventually(lambda: len(ada.all("frame")) > 3)
            assert len(client.keys(f"*{rig['id']}*")) == 1
    eventually(lambda: far.api.post(f"{url}commands/", json={"type": "take"}).is_success)
    far.post(f"{url}presets/", name="Here")
    far.post(f"{url}commands/", type="motion", on=True)
    eventually(
        lambda: far.api.post(f"{url}commands/", json={"type": "preset", "name": "Here"}).is_success
    )
    assert far.post(f"{url}stop/")["time_s"]  # the rig's own reply
    assert near.get(f"{url}state/")["state"]["stopped_by"] == "ada"


def test_a_rig_that_dials_another_process_takes_its_own_place(near, far, rig, hardware, tmp_path):
    with Viewer(near, rig) as ada:
        ada.wait("telemetry")
        ada.do("stop")
        with Hardware(far, rig, tmp_path):
            error = hardware.ended.result(60)
            assert isinstance(error, InputError) and "Another process" in str(error)
            ada.do("take")
            assert "ada pressed Stop" in ada.ask("motion", on=True)["detail"]
            near.api.patch(f"rigs/{rig['id']}/", json={"name": "Door"})
            ada.wait("config", name="Door")
            far.api.delete(f"rigs/{rig['id']}/")
            assert eventually(lambda: ada.close_code) == protocol.Closing.NOT_ALLOWED


def test_without_redis_control_lapses_and_stop_still_arrives(near, far, rig, hardware, redis):
    with Viewer(far, rig) as ada, Viewer(near, rig) as beside:
        turn_slowly(ada, hardware)
        assert ada.ask("jog", pan=1, seen_s=ada.seen_s - 5)["error"] == "late"
        redis.kill()
        beside.wait("state", holder=None, motion=False)
        assert "Redis" in ada.wait("state", online=False)["notice"]
        turn_slowly(beside, hardware)
        ada.do("stop")
        beside.wait("state", stopped_by="ada", motion=False)
        eventually(lambda: not hardware.is_moving())
        redis.start()
        ada.wait("state", online=True, stopped_by="ada")
        ada.do("reset")
        beside.wait("state", stopped_by="")


def test_a_photo_that_reaches_both_processes_is_kept_once(near, far):
    dataset = near.new_dataset()["id"]

    def post(door):
        headers = {"Content-Type": "image/png"}
        answer = door.api.post(f"stations/{dataset}/photos/", content=picture(), headers=headers)
        return answer.raise_for_status().json()["new"]

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(post, (near, far))) == [False, True]


def test_a_further_web_process_without_redis_or_with_another_is_refused(cluster):
    web = cluster.webs[0]

    def refusal(url):
        env = web.env | {"MERCEK_REDIS_URL": url}
        ended = subprocess.run([*web.command[:-1], "0"], env=env, capture_output=True, timeout=120)
        assert ended.returncode == 2
        return ended.stderr

    with services.Redis() as other, ThreadPoolExecutor() as pool:
        alone, apart = pool.map(refusal, ("", *other.variables().values()))
    assert b"the same MERCEK_REDIS_URL" in alone and b"uses a different Redis" in apart
    assert [web.process.poll() for web in cluster.webs] == [None, None]


def test_a_redis_is_known_by_what_it_holds_and_not_by_its_address(cluster, redis, settings):
    def differs(url):
        settings.REDIS_URL = url
        with psycopg.connect(
            cluster.webs[0].env["MERCEK_DATABASE_URL"], autocommit=True
        ) as session:
            comparison = Comparison()
            return eventually(
                lambda: (found := comparison.differs(session)) is not None and [found]
            )[0]

    assert not differs(f"redis://localhost:{redis.port}")
    assert differs(f"redis://127.0.0.1:{redis.port}/1")  # which would not have the frames
