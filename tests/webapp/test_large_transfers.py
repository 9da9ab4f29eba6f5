"""A real server's memory under large and stalled transfers."""

import hashlib
import shutil
import socket
import time

import pytest

from ml.core.items import file_sha256
from ml.core.limits import GB, MB, REQUEST_BYTES
from tests.servers import Server, picture

LARGE_BYTES = 256 * MB  # benchmarks/workbench.py sends a gigabyte


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfers")
    with Server(folder) as server:
        yield server.sign_up()
    shutil.rmtree(folder)


def request(server, line, *headers):
    """A connection on which a request's head has been sent."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    head = [f"{line} HTTP/1.1", "Host: localhost", *headers, "", ""]
    connection.sendall("\r\n".join(head).encode())
    return connection


def test_a_large_file_goes_up_and_down_to_a_stalled_client_in_little_memory(server, tmp_path):
    path = tmp_path / "large.jpg"
    with path.open("wb") as file:
        file.write(picture(kind="JPEG"))
        file.truncate(LARGE_BYTES)
    dataset = server.new_dataset()
    with server.watching_memory() as used:
        server.upload(dataset, path.name, path)
        assert server.get(f"datasets/{dataset['id']}/wait/", timeout=110)["item_count"] == 1
        (item,) = server.get("items/")["results"]
        bearer = f"Authorization: Bearer {server.token}"
        with request(server, f"GET /api/v1/items/{item['id']}/file/", bearer) as stalled:
            for _ in range(15):
                time.sleep(0.1)
                assert server.api.get(f"{server.url}/healthz").status_code == 200
            body, digest = stalled.makefile("rb"), hashlib.sha256()
            while body.readline().strip():
                pass
            for _ in range(LARGE_BYTES // MB):
                digest.update(body.read(MB))
    assert digest.hexdigest() == item["sha256"] == file_sha256(path)
    assert max(used) < min(300 * MB, used[0] + LARGE_BYTES / 4)


@pytest.mark.parametrize("more", [(), ("Expect: 100-continue",)])
def test_an_oversized_request_is_refused_before_its_body_is_sent(server, more):
    with request(server, "POST /login/", f"Content-Length: {GB}", *more) as connection:
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 413") and b"/api/v1/uploads/" in answer


def test_a_client_that_sends_it_all_anyway_still_hears_why(server):
    chunks = (bytes(MB) for _ in range(REQUEST_BYTES // MB + 50))
    assert server.api.post("projects/", content=chunks).status_code == 413
    assert server.api.post("projects/", content=bytes(REQUEST_BYTES + 1)).status_code == 413


def test_a_form_at_the_limit_is_not_parsed_in_memory(server):
    with server.watching_memory() as used:
        files = {"file": ("a.bin", b"\r\n" * (REQUEST_BYTES // 2 - 1000))}
        assert server.api.post(f"{server.url}/login/", files=files).status_code == 403
    assert max(used) < 300 * MB
    assert "Traceback" not in server.log.read_text()
