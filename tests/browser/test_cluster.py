"""Two web processes and two workers behind nginx, over TLS, on PostgreSQL, Redis and S3.

`MERCEK_TEST_CLUSTER=1` puts every other journey on a cluster too.
"""

import json
import signal
import socket
import subprocess

import pytest
from playwright.sync_api import expect

from ml.core import limits
from ml.crops.example import generate
from tests.browser import console, steps
from tests.browser.steps import follow, press
from tests.cluster import Cluster
from tests.servers import MERCEK, PASSWORD, eventually, picture

ELSEWHERE = "127.0.0.2"  # on loopback, but not the proxy's address


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis, s3, added_studies):
    shared = postgres.new_database() | redis.variables() | s3.new_bucket() | added_studies
    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(folder, tls=True, MERCEK_LOG="json", MERCEK_RIG_LINGER_S="1", **shared) as cluster:
        cluster.setup_link = command(cluster, "setup-link").strip()
        yield cluster.sign_up()
        nginx_log = cluster.nginx.log.read_text()
    assert [part.process.returncode for part in cluster.parts] == [0, 0, 0, 0]
    assert [line for line in logged(cluster) if "exception" in line] == []
    log = cluster.log.read_text() + nginx_log
    for secret in (cluster.setup_link.split("/")[-2], cluster.token, cluster.session, PASSWORD):
        assert secret not in log


@pytest.fixture
def profile(profile):
    """The certificate is signed by itself."""
    with profile.browser.new_context(ignore_https_errors=True) as context:
        yield context


def command(cluster, *words):
    done = subprocess.run([*MERCEK, *words], env=cluster.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def logged(cluster, **wanted):
    """Every whole line must be JSON."""
    lines = (line for part in cluster.parts for line in part.log.read_text().split("\n")[:-1])
    return [line for line in map(json.loads, lines) if wanted.items() <= line.items()]


def test_from_upload_to_prediction_with_live_progress(page, cluster, tmp_path):
    season, messages = tmp_path / "season", []
    generate(season, plots=3, visits=10)
    page.on("websocket", lambda socket: socket.on("framereceived", lambda m: messages.append(m)))
    steps.sign_in(page, cluster)
    steps.new_dataset(page)
    photos = sorted(season.rglob("*.jpg"))
    page.get_by_label("Choose a folder").set_input_files(season)
    expect(page.locator("#heading p")).to_have_text(f"{len(photos)} files")
    page.wait_for_function("() => document.querySelector('.gallery img').naturalWidth > 0")
    follow(page, "Train a stage classifier")
    page.get_by_label("Method", exact=True).select_option("paper")
    page.get_by_text("More settings").click()
    page.get_by_label("Classifier", exact=True).select_option("knn")
    press(page, "Start")
    expect(page.locator(".summary")).to_contain_text("95% interval")
    assert any("progress" in message for message in messages)
    run = page.url.split("/")[-2]
    eventually(lambda: logged(cluster, message="run ended", run=run, state="succeeded"))
    assert len(logged(cluster, message="run started", run=run)) == 1

    follow(page, "Models")
    follow(page, "Tray, run 1")
    page.get_by_label("Choose a file").set_input_files(photos[-1])
    expect(page.locator("output .summary")).to_contain_text("confidence")
    follow(page, "System")
    expect(page.locator(".summary")).to_contain_text("Workers: 2.")


def test_either_web_process_serves_a_scans_tiles(page, cluster, tmp_path):
    dataset, scan = cluster.new_dataset(), tmp_path / "scan.png"
    scan.write_bytes(picture())
    cluster.upload(dataset, scan.name, scan)
    cluster.get(f"datasets/{dataset['id']}/wait/")
    (item,) = cluster.get("items/", dataset=dataset["id"])["results"]
    steps.carry_session(page, cluster)
    page.goto(f"{cluster.url}/sheets/{item['id']}/")
    tile = page.locator("#map .leaflet-tile-loaded").first.get_attribute("src")
    path = tile.removeprefix(cluster.url)
    headers = {"X-Forwarded-Proto": "https"}
    answers = [cluster.api.get(web.url + path, headers=headers) for web in cluster.webs]
    assert answers[0].raise_for_status().content == answers[1].content


def test_the_console_shows_and_commands_a_simulated_rig(page, cluster):
    console.open_console(page, cluster, cluster.post("rigs/example/"))
    console.switch_on(page)
    console.insist(page, "Switch motion off")
    entries = eventually(lambda: cluster.get("audit/", action="rig")["results"])
    assert {entry["address"] for entry in entries} == {"127.0.0.1"}


def test_plain_http_is_sent_to_tls_except_for_health_and_metrics(cluster):
    web, fake = cluster.webs[0].url, {"X-Forwarded-Proto": "https"}
    with cluster.client(source=ELSEWHERE) as direct:
        answer = direct.get(f"{web}/login/", headers=fake)
        assert answer.headers["Location"] == f"{cluster.url}/login/"
        assert direct.get(f"{web}/readyz").json() == {"status": "ready"}
        page = direct.get("/login/")
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]
    metrics = cluster.api.get(f"{web}/metrics").text
    assert 'mercek_workers{state="answering"} 2.0' in metrics and 'route="readyz"' in metrics
    too_large = cluster.api.post("projects/", content=bytes(limits.REQUEST_BYTES + 1))
    assert too_large.status_code == 413 and "in parts" in too_large.json()["detail"]


def test_lockouts_and_logs_see_the_real_address(cluster):
    cluster.post("users/", username="eve", password=PASSWORD)

    def log_in(source, password, claimed):
        with cluster.client(source=source) as visitor:
            token = visitor.get("/login/").cookies["mercek_csrf"]
            form = {"username": "eve", "password": password, "csrfmiddlewaretoken": token}
            return visitor.post("/login/?a=b", data=form, headers={"X-Forwarded-For": claimed})

    tries = [log_in(ELSEWHERE, "wrong", f"192.0.2.{n}") for n in range(limits.LOGIN_TRIES)]
    assert tries[-1].status_code == 429
    entered = log_in("127.0.0.3", PASSWORD, ELSEWHERE)
    (line,) = eventually(lambda: logged(cluster, request_id=entered.headers["X-Request-ID"]))
    told = {key: line[key] for key in ("path", "status", "user", "address")}
    assert told == {"path": "/login/", "status": 302, "user": "eve", "address": "127.0.0.3"}
    assert line["duration_ms"] > 0


def test_a_hung_redis_makes_it_unready_until_it_answers(cluster, redis):
    def status(path):
        return cluster.api.get(f"{cluster.webs[0].url}/{path}").status_code

    redis.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: status("readyz") == 503)
        assert status("healthz") == 200
    finally:
        redis.process.send_signal(signal.SIGCONT)
    eventually(lambda: status("readyz") == 200)


def test_sigterm_lets_a_request_finish_and_the_other_process_takes_over(cluster):
    web, body = cluster.webs[1], b'{"name": "Sent while it stopped"}'
    head = (
        "POST /api/v1/projects/ HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-Proto: https\r\n"
        f"Authorization: Bearer {cluster.token}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", web.port))

    with socket.create_connection(("127.0.0.1", web.port), 60) as link:
        link.sendall(head.encode())
        assert b" 100 " in link.recv(1000)
        web.process.terminate()
        eventually(refuses)
        link.sendall(body)
        assert link.recv(1000).startswith(b"HTTP/1.1 201")
    assert web.process.wait(60) == 0
    assert len({cluster.post("projects/", name=name)["id"] for name in "abc"}) == 3
