"""The store as an S3 bucket."""

import contextlib
import io
import os
import threading
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.utils import timezone
from storages.backends.s3 import S3Storage

from ml.core import limits
from webapp.storage.faults import NoRoom, Unreachable

DRAFTS_KEPT = timedelta(days=1)
_STORE = "the server's file store"
_ABSENT = ("404", "NoSuchKey")
_FULL = ("XMinioStorageFull", "QuotaExceeded", "InsufficientStorage")


class BucketStorage(S3Storage):
    """Read through `stream`: django-storages' own file downloads the whole object first."""

    def __init__(self, **options: Any) -> None:
        client = Config(
            connect_timeout=3,
            read_timeout=20,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=50,
        )
        transfer = TransferConfig(max_concurrency=4)
        transfer.max_in_memory_upload_chunks = 4  # of 8 MB
        super().__init__(client_config=client, transfer_config=transfer, **options)
        self._resources: dict[int, Any] = {}
        self._connecting = threading.Lock()
        self._session = super()._create_session()

    def _create_session(self) -> Any:
        """Always the same, since it remembers the descriptions of S3 that it has parsed."""
        return self._session

    def warm(self) -> None:
        """Parse those now, for processes that are forked later. Nothing is sent or looked up."""
        keys = {"aws_access_key_id": "unused", "aws_secret_access_key": "unused"}
        self._session.resource("s3", self.region_name, endpoint_url=self.endpoint_url, **keys)

    @property
    def connection(self) -> Any:
        """One for a process. django-storages makes one for a thread, and so for each request."""
        with self._connecting:
            if os.getpid() not in self._resources:
                self._connections = threading.local()
                self._resources = {os.getpid(): super().connection}
            return self._resources[os.getpid()]

    @property
    def bucket(self) -> Any:
        """Anew each time: boto3's clients may be shared between threads, but not its resources."""
        return self.connection.Bucket(self.bucket_name)

    def _save(self, name: str, content: File) -> str:
        with _asking(name):
            return super()._save(name, content)

    def take(self, name: str, path: Path) -> None:
        with path.open("rb") as file:
            self.save(name, file)

    def exists(self, name: str) -> bool:
        with _asking(name):
            return super().exists(name)

    def size(self, name: str) -> int:
        with _asking(name):
            return super().size(name)

    def delete(self, name: str) -> None:
        with _asking(name):
            super().delete(name)

    def _open(self, name: str, mode: str = "rb") -> File:
        return File(self.stream(name), name)

    def stream(self, name: str, span: range | None = None) -> IO[bytes]:
        part = {"Range": f"bytes={span.start}-{span.stop - 1}"} if span else {}
        with _asking(name):
            return io.BufferedReader(_Body(name, self.bucket.Object(name).get(**part)["Body"]))

    def sizes(self, prefix: str) -> Iterator[tuple[str, int]]:
        with _asking(prefix):
            for page in self._pages("list_objects_v2", Prefix=prefix):
                yield from ((entry["Key"], entry["Size"]) for entry in page.get("Contents", ()))

    def delete_all(self, names: Sequence[str]) -> None:
        """Up to 1,000."""
        with _asking(""):
            answer = self.bucket.delete_objects(Delete={"Objects": [{"Key": n} for n in names]})
            for refusal in answer.get("Errors", ()):
                raise ClientError({"Error": refusal}, "DeleteObjects")

    def drop_drafts(self) -> None:
        """The pieces of a large file whose sender was killed are in no listing, but take room."""
        with _asking(""):
            for page in self._pages("list_multipart_uploads"):
                for draft in page.get("Uploads", ()):
                    if draft.get("Initiated", timezone.now()) < timezone.now() - DRAFTS_KEPT:
                        self.bucket.Object(draft["Key"]).MultipartUpload(draft["UploadId"]).abort()

    def _pages(self, action: str, **asked: str) -> Iterator[dict[str, Any]]:
        paginator = self.connection.meta.client.get_paginator(action)
        return paginator.paginate(Bucket=self.bucket_name, **asked)


class _Body(io.RawIOBase):
    """An object as it arrives. botocore checks that all of it does."""

    def __init__(self, name: str, body: Any) -> None:
        self._name, self._body = name, body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _asking(self._name):
            piece = self._body.read(min(len(buffer), limits.MB))
        buffer[: len(piece)] = piece
        return len(piece)

    def close(self) -> None:
        self._body.close()
        super().close()


@contextlib.contextmanager
def _asking(name: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response["Error"].get("Code")
        if code in _ABSENT:
            raise FileNotFoundError(f"{name} is not in the bucket.") from error
        if code in _FULL:
            raise NoRoom(f"{_STORE} is full") from error
        raise Unreachable(f"{_STORE} refused a request ({code})") from error
    except (BotoCoreError, Boto3Error) as error:
        raise Unreachable(f"{_STORE} cannot be reached ({type(error).__name__})") from error
