"""As `excess`, for requests to the API and for projects' archives."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import Mock

from benchmarks.hostile.excess import Case, crowded, holding, past, zipped
from benchmarks.hostile.project import imported, signed_in
from ml.core import limits
from ml.core.errors import InputError


def _asking(
    limit: str, route: str, body: Any, says: str, method: str = "post", **more: Any
) -> Case:
    def ask(_: object) -> None:
        send = getattr(signed_in()[0], method)
        answer = send(f"/api/v1/{route}", body, **{"content_type": "application/json"} | more)
        if 400 <= answer.status_code < 500:
            raise InputError(answer.json()["detail"])

    return Case(limit, f"{method.upper()} {route.partition('/')[0]}", Path.touch, says, ask)


def requests() -> Iterator[Case]:
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.test.client import MULTIPART_CONTENT

    made = signed_in()[1]
    dataset, run = str(made.dataset.pk), f"runs/{made.run.pk}/"
    yield _asking("REQUEST_FIELD_BYTES", "projects/", " " * past("REQUEST_FIELD_BYTES"), "2.5 MB")
    yield _asking("JSON_DEPTH", "projects/", "[" * 65 + "]" * 65, "64 levels")
    yield _asking("JSON_DEPTH", "projects/", "[" * limits.REQUEST_FIELD_BYTES, "64 levels")
    many = {"files": [SimpleUploadedFile("a.png", b"0") for _ in range(past("REQUEST_FILES"))]}
    route = f"datasets/{dataset}/files/"
    yield _asking("REQUEST_FILES", route, many, "1000 files", content_type=MULTIPART_CONTENT)
    upload = {"dataset": dataset, "name": "a.png", "size": past("FILE_BYTES")}
    yield _asking("FILE_BYTES", "uploads/", upload, "64 GB")
    archive = {"name": "a.zip", "size": past("ARCHIVE_BYTES")}
    yield _asking("ARCHIVE_BYTES", "imports/", archive, "128 GB")
    yield _asking("NOTE_CHARS", run, {"note": "a" * past("NOTE_CHARS")}, "10000", "patch")
    yield _asking("RUN_TAGS", run, {"tags": list(map(str, range(21)))}, "20", "patch")
    yield _asking("TAG_CHARS", run, {"tags": ["a" * past("TAG_CHARS")]}, "50", "patch")
    yield _asking("WAIT_SECONDS", f"{run}wait/?timeout={past('WAIT_SECONDS')}", None, "600", "get")
    key = {"Idempotency-Key": "a" * past("IDEMPOTENCY_KEY_CHARS")}
    asked = {"dataset": dataset, "operation": "lab.count"}
    yield _asking("IDEMPOTENCY_KEY_CHARS", "runs/", asked, "255", headers=key)
    sweep = {"dataset": dataset, "operation": "crops.train", "vary": {"seed": list(range(201))}}
    yield _asking("SWEEP_RUNS", "sweeps/", sweep, "200")
    ids = [str(uuid.UUID(int=number)) for number in range(past("LABELLED_IDS"))]
    chosen = {"column": "stage", "value": "bare", "items": ids}
    yield _asking("LABELLED_IDS", f"datasets/{dataset}/labels/", chosen, "10000")
    worded = chosen | {"value": "a" * past("LABEL_CHARS"), "items": ids[:1]}
    yield _asking("LABEL_CHARS", f"datasets/{dataset}/labels/", worded, "100 char")
    yield _asking("ORGANISED_RUNS", "runs/organise/", {"runs": ids[:1001]}, "1000")
    compared = {"run": ids[: past("COMPARED_RUNS")]}
    yield _asking("COMPARED_RUNS", "comparisons/", compared, "20", "get")
    yield Case("REQUEST_BYTES", "POST, by its header", Path.touch, "32 MB", _announce, True)


def _announce(_: object) -> None:
    """The web server's own request, on a transport that only keeps what is written to it."""
    from daphne.http_protocol import HTTPFactory
    from twisted.internet.testing import StringTransport

    from webapp.server import CappedRequest

    channel, transport = HTTPFactory(Mock()).buildProtocol(None), StringTransport()
    channel.requestFactory, transport.loseWriteConnection = CappedRequest, lambda: None  # type: ignore
    channel.makeConnection(transport)
    channel.dataReceived(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % past("REQUEST_BYTES"))
    raise InputError(transport.value().decode())


def _archive(rows: bytes, claimed: int | None = None) -> bytes:
    manifest = {"mercek_project": 1, "rows_sha256": hashlib.sha256(rows).hexdigest()}
    return zipped({"mercek.json": json.dumps(manifest).encode(), "rows.jsonl": rows}, claimed)


def archives() -> Iterator[Case]:
    signed_in()
    crowd = holding(lambda: crowded(past("ARCHIVE_MEMBERS")))
    yield Case("ARCHIVE_MEMBERS", "many.mercek.zip", crowd, "200,000 files", imported, True)
    big = holding(lambda: _archive(b"[]", past("ARCHIVE_BYTES")))
    yield Case("ARCHIVE_BYTES", "big.mercek.zip", big, "128 GB", imported)
    deep = holding(lambda: _archive(b"[" * 10**6))
    yield Case("JSON_DEPTH", "deep.mercek.zip", deep, "64 levels", imported)
    row = holding(lambda: _archive(b"[" + b"[]," * (limits.EXPORTED_ROW_BYTES // 3 + 1)))
    yield Case("EXPORTED_ROW_BYTES", "row.mercek.zip", row, "128 MB", imported, is_large=True)
