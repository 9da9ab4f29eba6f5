"""The protocol's messages to bytes and back. The web process loads this too."""

import json
import struct
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from hardware.rig.protocol import (
    Ack,
    Alive,
    AnyCommand,
    Beat,
    Calibrated,
    Command,
    Config,
    Event,
    FrameInfo,
    Gone,
    Message,
    Order,
    Part,
    Plain,
    Received,
    Reply,
    State,
    Telemetry,
)
from ml.core import faults

LENGTH = struct.Struct(">I")


def one_of(messages: Any) -> TypeAdapter[Any]:
    return TypeAdapter(Annotated[messages, Field(discriminator="type")])


COMMANDS = one_of(AnyCommand)
FROM_VIEWER = one_of(AnyCommand | Ack | Alive)
FROM_RIG = one_of(State | Telemetry | Event | Reply | Calibrated)
FROM_RIG_PACKED = one_of(FrameInfo | Part)
TO_RIG = one_of(Config | Order | Gone | Beat | Ack | Received)


def read_command(text: str | bytes, expected: TypeAdapter[Any] = COMMANDS) -> Any:
    """A Stop is a Stop, whatever else is wrong with it."""
    try:
        return expected.validate_json(text)
    except ValidationError:
        kind, number = salvaged(text)
        if kind == "stop":
            return Plain(type="stop", id=number)
        raise


def salvaged(text: str | bytes) -> tuple[str, int | None]:
    """The type and the id of a command that is invalid, as far as they can be read."""
    kind, number = "", None
    with suppress(ValueError, AttributeError, RecursionError):
        fields = json.loads(text)
        with suppress(ValidationError):
            kind = Reply(command=fields.get("type")).command
        number = Command(id=fields.get("id")).id
    return kind, number


def pack(header: Message, body: bytes = b"") -> bytes:
    text = header.model_dump_json().encode()
    return b"".join([LENGTH.pack(len(text)), text, body])


def unpack(packed: bytes) -> tuple[bytes, bytes]:
    """The header's JSON, and the body."""
    end = LENGTH.size + int.from_bytes(packed[: LENGTH.size])
    return packed[LENGTH.size : end], packed[end:]


def first_fault(error: ValidationError) -> str:
    return str(faults.first_fault(error))[:500]
