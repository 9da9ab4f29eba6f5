"""The one way that stored bytes leave the server."""

import asyncio
import re
import zipfile
from collections.abc import AsyncIterator, Mapping
from typing import IO, Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from ml.core import limits
from webapp import store

_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")


def download(request: HttpRequest, sha256: str, name: str) -> HttpResponseBase:
    """Stream a stored file as an attachment, or the one byte range that was asked for.

    Under ASGI, Django reads a synchronous iterator to its end first, so this one is asynchronous.
    `webapp.server` holds it back while the client is slow.
    """
    key, etag = store.blob_key(sha256), f'"{sha256}"'
    size = store.size(key)
    asked = None
    if request.headers.get("If-Range", etag) == etag:
        asked = _asked_range(request.headers.get("Range", ""), size)
    if asked is not None and not asked:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    span = asked or range(size)
    response = StreamingHttpResponse(
        _chunks(key, range(0) if request.method == "HEAD" else span),
        status=206 if asked else 200,
        content_type="application/octet-stream",
        headers={
            "Accept-Ranges": "bytes",
            "Content-Disposition": content_disposition_header(True, name.rpartition("/")[2]),
            "Content-Length": len(span),
            "ETag": etag,
        },
    )
    if asked:
        response["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    return response


def _asked_range(header: str, size: int) -> range | None:
    """Empty when it lies past the end; None when it is to be ignored (RFC 9110, 14.2)."""
    match = _RANGE.fullmatch(header)
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    return range(int(first), min(int(last) + 1, size) if last else size)


async def _chunks(key: str, span: range) -> AsyncIterator[bytes]:
    if not span:
        return
    with await asyncio.to_thread(store.stream, key, span) as file:
        for start in span[:: limits.MB]:
            yield await asyncio.to_thread(file.read, min(limits.MB, span.stop - start))


def archive(hashes: Mapping[str, str | bytes | IO[bytes]], name: str) -> HttpResponseBase:
    """Stream stored files, given as {name: hash}, as one zip.

    Bytes may stand for a hash, and so may an open file, which is then closed.
    """
    if first := next((one for one in hashes.values() if isinstance(one, str)), None):
        store.size(store.blob_key(first))  # once the answer has begun, it cannot tell of an outage
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(_zipped(hashes), "application/octet-stream", headers=headers)


class _Outbox(list[bytes]):
    """A file that cannot seek, so that zipfile writes each size after its member."""

    def write(self, data: bytes) -> int:
        self.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def take(self) -> bytes:
        data, self[:] = b"".join(self), []
        return data


async def _zipped(hashes: Mapping[str, str | bytes | IO[bytes]]) -> AsyncIterator[bytes]:
    outbox: Any = _Outbox()
    with zipfile.ZipFile(outbox, "w") as packed:
        for name, sha256 in hashes.items():
            if isinstance(sha256, bytes):
                packed.writestr(name, sha256)
                continue
            source: Any = sha256
            if isinstance(sha256, str):
                source = await asyncio.to_thread(store.stream, store.blob_key(sha256))
            with source, packed.open(name, "w", force_zip64=True) as member:
                while chunk := await asyncio.to_thread(source.read, limits.MB):
                    member.write(chunk)
                    yield outbox.take()
    yield outbox.take()


def attachment(name: str, content: bytes) -> HttpResponse:
    """A small file that was made for this request."""
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, "application/octet-stream", headers=headers)


def thumbnail(sha256: str) -> HttpResponse:
    """A small JPEG of our own making, so it may be shown inline."""
    try:
        with store.stream(store.thumbnail_key(sha256)) as file:
            content = file.read()
    except FileNotFoundError as error:
        raise Http404("This file has no picture.") from error
    headers = {"Cache-Control": "private, max-age=86400"}
    return HttpResponse(content, content_type="image/jpeg", headers=headers)
