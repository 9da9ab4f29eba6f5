"""Which store the variables name."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ml.core.errors import InputError


def storage_settings(bucket: str, endpoint: str, data: Path) -> dict[str, Any]:
    if endpoint and not bucket:
        raise InputError("MERCEK_S3_ENDPOINT is set, so name the bucket in MERCEK_S3_BUCKET.")
    if not bucket:
        options: dict[str, Any] = {"location": data / "files"}
        return {"BACKEND": "webapp.storage.folder.FolderStorage", "OPTIONS": options}
    if not (find_spec("storages") and find_spec("boto3")):
        raise InputError("MERCEK_S3_BUCKET needs a client: pip install '.[s3]'")
    if endpoint and not endpoint.startswith(("http://", "https://")):
        raise InputError("MERCEK_S3_ENDPOINT must begin with https:// or http://.")
    options = {"bucket_name": bucket, "endpoint_url": endpoint or None}
    return {"BACKEND": "webapp.storage.bucket.BucketStorage", "OPTIONS": options}
