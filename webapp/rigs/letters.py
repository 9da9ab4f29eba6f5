"""What web processes tell each other about a rig."""

from typing import Annotated, Literal
from uuid import UUID, uuid4

from pydantic import Field

from hardware.rig.protocol import Event, FrameInfo, Gone, Message, Order, Reply, State, Telemetry
from webapp.rigs.latch import Stop
from webapp.rigs.models import Setup

PROCESS = uuid4()


class Hosted(Message):
    """The rig, from the room that has its socket."""

    dial: int
    state: State
    telemetry: Telemetry | None
    seen: FrameInfo | None
    confirmed: list[UUID]


class Presence(Message):
    type: Literal["presence"] = "presence"
    setup: Setup
    clients: list[str]
    watching: bool
    called: bool  # over REST, just now
    pressed: Stop | None
    hosted: Hosted | None


class Shown(Message):
    """There is a newer frame to fetch."""

    type: Literal["shown"] = "shown"


class Letter(Message):
    process: UUID
    rig: UUID
    dial: int
    message: Annotated[
        Presence | Shown | Order | Gone | Telemetry | Event | Reply, Field(discriminator="type")
    ]
    stop: UUID | None = None  # the id of the Stop that an order is
