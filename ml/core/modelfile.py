"""`model.mercek`: a zip of one JSON manifest and plain arrays. Nothing in it is ever unpickled."""

import math
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.jsontext import parse_json
from ml.core.runner import MODEL_NAME
from ml.core.zips import has_more_members, is_plainly_packed

FORMAT_VERSION = 1


class _Version(BaseModel):
    mercek_model: int


class _Manifest(_Version):
    applied_by: str
    description: str
    synthetic: bool
    settings: dict[str, Any]


@dataclass(frozen=True)
class Model:
    """`applied_by` names the operation that predicts with it, and that gives `settings` meaning."""

    applied_by: str
    description: str
    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]
    synthetic: bool = False  # trained on generated data


def write_model(model: Model, context: Context) -> None:
    """Write `model.mercek` among the outputs. The same model always gives the same bytes."""
    manifest = _Manifest(
        mercek_model=FORMAT_VERSION,
        applied_by=model.applied_by,
        description=model.description,
        synthetic=model.synthetic or context.synthetic,
        settings=model.settings,
    )
    with zipfile.ZipFile(context.out / MODEL_NAME, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), manifest.model_dump_json(indent=2))
        for name, array in sorted(model.arrays.items()):
            with archive.open(zipfile.ZipInfo(f"arrays/{name}.npy"), "w") as file:
                np.save(file, array, allow_pickle=False)


def read_model(item: Item, applied_by: str | None = None) -> Model:
    """Open a model, remembered by hash; with `applied_by`, refuse one for another operation."""
    model = _opened(item)
    if applied_by not in (None, model.applied_by):
        message = f"{item.name} is a model for {model.applied_by}, not for {applied_by}."
        raise InputError(message, "model")
    return model


@lru_cache(maxsize=4)
def _opened(item: Item) -> Model:
    try:
        with item.path.open("rb") as file:
            if has_more_members(file, limits.MODEL_ARRAYS + 1):
                raise InputError(f"{item.name} holds over {limits.MODEL_ARRAYS:,} arrays.", "model")
            return _read(zipfile.ZipFile(file), item.name)
    except InputError:
        raise
    except Exception as error:  # on damaged bytes, zipfile and numpy raise errors of every kind
        raise InputError(
            f"{item.name} is not a Mercek model, or is damaged. "
            f"Use the {MODEL_NAME} file that a training run wrote.",
            "model",
        ) from error


def _read(archive: zipfile.ZipFile, name: str) -> Model:
    if sum(member.file_size for member in archive.infolist()) > limits.MODEL_BYTES:
        raise InputError(f"{name} unpacks to over {limits.MODEL_BYTES // limits.GB} GB.", "model")
    if archive.getinfo("manifest.json").file_size > limits.MANIFEST_BYTES:
        most = limits.MANIFEST_BYTES // limits.MB
        raise InputError(f"{name} has a manifest of over {most} MB.", "model")
    if not all(map(is_plainly_packed, archive.infolist())):
        raise ValueError("it was packed again by an unusual method")
    with archive.open("manifest.json") as file:
        text = file.read(limits.MANIFEST_BYTES)
    try:
        content = parse_json(text)
    except ValueError as error:
        message = f"{name} cannot be used: its manifest is damaged ({error}). Copy it again."
        raise InputError(message, "model") from error
    if _Version.model_validate(content).mercek_model > FORMAT_VERSION:
        raise InputError(f"{name} was made by a newer Mercek. Upgrade to use it.", "model")
    manifest = _Manifest.model_validate(content)
    arrays = {
        Path(member.filename).stem: _read_array(archive, member)
        for member in archive.infolist()
        if member.filename.endswith(".npy")
    }
    return Model(
        manifest.applied_by, manifest.description, manifest.settings, arrays, manifest.synthetic
    )


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        # numpy allocates whatever the header claims before it reads.
        if math.prod(shape) * dtype.itemsize > member.file_size:
            raise ValueError(f"{member.filename} is shorter than its header says")
        file.seek(0)
        return np.load(file, allow_pickle=False)
