"""Seeded damage to a file: to its bytes, its header's fields, its text or its structure."""

import hashlib
import io
import json
import re
import struct
import zipfile
import zlib
from collections.abc import Callable
from random import Random
from typing import Any

import h5py
import numpy as np

from hardware.rig import spool, wire

NUMBERS = [0, -1, 1, 2, 3, 0.5, -0.5, 7, 255, 65_536, 10**6, 2**31, 2**63, 10**30, 10**400]
NUMBERS += [1e-320, 1e-30, 1e-9, 1e9, 1e30, 1e308, -1e308]
WORDS = [
    *map(str, NUMBERS),
    *("", " ", "nan", "NaN", "inf", "-inf", "1e999", "1,5", "1.234", "-", "+", ".", "e", "0x10"),
    *("²", "٣", "½", "İ", "ſ", "\0", "\ufeff", "\u2028", '"', "'", "\\", "#", "%s", "=1+1", "../x"),
    *("9" * 5000, "a" * 5000, " " * 5000, "(" * 5000, "1," * 2500, "0." + "0" * 400 + "1"),
    *("0000-00-00", "0001-01-01", "9999-12-31", "2023-02-29", "24:00:00", "23:59:60", "+99:99"),
]
VALUES: list[Any] = [*NUMBERS, *WORDS, None, True, [], {}, [[]], [None], {"": {}}, "\ud800"]
VALUES += [float("nan"), float("inf"), json.loads("[" * 150 + "]" * 150)]
_TOKEN = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|\w+|[^\w\s]")
_FIELDS: dict[str, list[Any]] = {
    "H": [0, 1, 2, 3, 255, 0x7FFF, 0x8000, 0xFFFF],
    "I": [0, 1, 65_536, 10**6, 2**31 - 1, 2**31, 2**32 - 1],
    "f": [0, -1, 1e-40, 3e38, float("nan"), float("inf")],
    "d": [1e-320, 1e308, float("nan"), -float("inf")],
}


def mutated(data: bytes, chance: Random) -> bytes:
    """Most changes respect the content's form, to get past its checksums and syntax."""
    if chance.random() < 0.75 and (by_form := _by_form(data)):
        return by_form(data, chance)
    return chance.choice([_bytes, _bytes, _field, _field, _field, _cut])(data, chance)


def _by_form(data: bytes) -> Callable[[bytes, Random], bytes] | None:
    starts = {b"PK\3\4": _zip, b"\x93NUM": _array, b"\x89HDF": _hdf5, b"%PDF": _text}
    starts[b"\x89PNG"] = _png
    if data[:4] in starts:
        return starts[data[:4]]
    if data[8:10] == b'{"':
        return _session
    if data.startswith((b"{", b"[")):
        return _json
    return _text if data and b"\0" not in data else None


def _place(data: bytes, chance: Random) -> int:
    """Often in the header, or in a directory at the end."""
    start, end = chance.choice([(0, 64), (0, 512), (-128, None), (3200, 3900), (0, None)])
    return chance.choice(range(len(data))[start:end] or range(len(data) or 1))


def _bytes(data: bytes, chance: Random) -> bytes:
    for _ in range(chance.randint(1, 4)):
        at = _place(data, chance)
        data = data[:at] + chance.randbytes(1) + data[at + (chance.random() < 0.9) :]
    return data


def _field(data: bytes, chance: Random) -> bytes:
    code, at = chance.choice("HHIIfd"), _place(data, chance) // 2 * 2
    field = struct.pack(chance.choice("<>") + code, chance.choice(_FIELDS[code]))
    return data[:at] + field + data[at + len(field) :]


def _cut(data: bytes, chance: Random) -> bytes:
    return data[: chance.choice([0, _place(data, chance), _place(data, chance)])]


def _text(data: bytes, chance: Random) -> bytes:
    lines = data.decode(errors="surrogateescape").split("\n")
    for _ in range(chance.choice([1, 1, 2, 3])):
        row = chance.randrange(min(len(lines), chance.choice([4, 30, 10**6])))
        line, tokens = lines[row], list(_TOKEN.finditer(lines[row]))
        numbers = [token for token in tokens if token[0][-1].isdigit()]
        if tokens and chance.random() < 0.8:
            token = chance.choice(chance.choice([tokens, numbers or tokens]))
            word = chance.choice(chance.choice([WORDS, WORDS, [other[0] for other in tokens]]))
            lines[row] = line[: token.start()] + word + line[token.end() :]
        else:
            other = chance.choice(lines)
            lines[row : row + 1] = chance.choice([[""], [line] * 2, [other, line], [line + other]])
    return "\n".join(lines).encode(errors="surrogateescape")


def _json(data: bytes, chance: Random) -> bytes:
    """One document, or one on each line."""
    if chance.random() < 0.1:
        return _text(data, chance)
    lines = data.splitlines() if re.search(rb"[\]}]\n[\[{]", data) else [data]
    documents = [json.loads(line) for line in lines]
    holder: Any = documents
    key: Any = chance.randrange(len(documents))
    while isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.9:
        holder = holder[key]
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        nested = [key for key in keys if isinstance(holder[key], dict | list)]
        key = chance.choice(chance.choice([keys, nested or keys]))
    old, draw = holder[key], chance.random()
    if draw < 0.1:
        del holder[key]
    elif draw < 0.2:
        holder[key] = old * chance.choice([0, 2, 50]) if isinstance(old, list) else [old]
    else:
        alike: Any = {int: NUMBERS, float: NUMBERS, str: WORDS}.get(type(old), VALUES)
        holder[key] = chance.choice(alike if draw < 0.7 else VALUES)
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


def _odd_array(array: np.ndarray, chance: Random) -> np.ndarray:
    if chance.random() < 0.6 and array.size:
        array, extremes = array.copy(), [0, -1, 1e-300, 1e-20, 1e20, 1e29, 1e300, np.nan, np.inf]
        where: Any = chance.choice([slice(None), chance.randrange(array.size)])
        with np.errstate(all="ignore"):
            array.reshape(-1)[where] = np.array(chance.choice(extremes)).astype(array.dtype)
        return array
    if chance.random() < 0.5:
        with np.errstate(all="ignore"):
            return array.astype(chance.choice(["u1", "i8", "f2", ">f8", "c8", "?", "S3"]))
    rows = np.atleast_1d(array)
    return chance.choice([rows[:0], rows[:1], rows[1:], rows.T, rows[None], np.zeros(())])


def _array(data: bytes, chance: Random) -> bytes:
    np.save(file := io.BytesIO(), _odd_array(np.load(io.BytesIO(data)), chance))
    return file.getvalue()


def _hdf5(data: bytes, chance: Random) -> bytes:
    with h5py.File(content := io.BytesIO(data), "r+") as file:
        file.visit((names := ["/"]).append)
        places = [(file[name].attrs, key) for name in names for key in file[name].attrs]
        holder, key = chance.choice(places + 3 * [(file, name) for name in names[1:]])
        old = np.asarray(0 if isinstance(holder[key], h5py.Group | str) else holder[key])
        del holder[key]
        if chance.random() < 0.9:
            holder[key] = _odd_array(old, chance)
    return content.getvalue()


def _zip(data: bytes, chance: Random) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    telling = [name for name in members if re.search(r"manifest|rows|sheet1", name)]
    name = chance.choice(chance.choice([list(members), telling or list(members)]))
    old = members.pop(name)
    if chance.random() < 0.95:
        new = mutated(old, chance)
        was, now = (hashlib.sha256(content).hexdigest() for content in (old, new))
        members[name.replace(was, now)] = new
        _follow_hash(members, old, new)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def _follow_hash(members: dict[str, bytes], old: bytes, new: bytes) -> None:
    """A project's archive names its parts by hash and size, in its rows and in its manifest."""
    was, now = (hashlib.sha256(content).hexdigest().encode() for content in (old, new))
    for name in members.keys() & {"rows.jsonl", "mercek.json"}:
        if was in (before := members[name]):
            size, new_size = (b'"size": %d' % len(content) for content in (old, new))
            members[name] = before.replace(was, now).replace(size, new_size)
            _follow_hash(members, before, members[name])


def _png(data: bytes, chance: Random) -> bytes:
    """One chunk, with its checksum made right again."""
    chunks, at = [], 8
    while at < len(data):
        chunks.append((at, at := at + 12 + int.from_bytes(data[at : at + 4])))
    start, end = chance.choice([chunks[0], chance.choice(chunks)])
    body = chance.choice([_bytes, _field])(data[start + 8 : end - 4], chance)
    named = data[start + 4 : start + 8] + body
    chunk = len(body).to_bytes(4) + named + zlib.crc32(named).to_bytes(4)
    return data[:start] + chunk + data[end:]


def _session(data: bytes, chance: Random) -> bytes:
    records = [list(record) for record in spool.read_records(io.BytesIO(data))]
    record = chance.choice(records)
    part = chance.random() < 0.3 and bool(record[1])
    record[part] = mutated(record[part], chance)
    packed = (wire.LENGTH.pack(len(header)) + header + body for header, body in records)
    return b"".join(wire.LENGTH.pack(len(record)) + record for record in packed)
