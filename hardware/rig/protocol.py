"""The messages between viewers, the server and a rig. docs/tracker-api.md explains them.

The web process loads this module, so it imports nothing heavy.
"""

from enum import IntEnum
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from hardware.follow.settings import FollowSettings
from ml.core import limits

VERSION, VERSION_HEADER = "1", "mercek-rig-protocol"
FARTHEST_DEG = 3600
BEAT_S = 0.25
HOLDER_SILENT_S = 2.5  # on a socket, after which it loses control
REST_CLIENT = "rest "  # how the name of a client with no socket begins

Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=1000)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Angle = Annotated[float, Field(ge=-FARTHEST_DEG, le=FARTHEST_DEG)]
Pair = tuple[Number, Number]  # pan, tilt
Corners = tuple[Number, Number, Number, Number]  # left, top, right, bottom, in pixels
Side = Annotated[int, Field(ge=1, le=limits.RIG_FRAME_SIDE)]


class Closing(IntEnum):
    """Why the server closed a socket."""

    UNREADABLE = 4400
    NOT_ALLOWED = 4403
    SILENT = 4408
    REPLACED = 4409
    OTHER_VERSION = 4426
    TOO_MUCH = 4429
    TRY_AGAIN = 4503


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


# From an operator


class Command(Message):
    id: Count | None = Field(None, description="Returned in the reply.")
    seen_s: Number | None = Field(None, description="The newest `time_s` that the sender has seen.")


class Plain(Command):
    type: Literal[
        "stop", "reset", "give_up", "follow_anyone", "release", "calibrate", "set_zero", "home"
    ]


class Take(Command):
    type: Literal["take"]
    force: bool = Field(False, description="Take over from another operator.")
    hold_s: float | None = Field(
        None, gt=0, le=limits.RIG_HOLD_SECONDS, description="Lapse this long after a command."
    )


class Motion(Command):
    type: Literal["motion"]
    on: bool


class Jog(Command):
    type: Literal["jog"]
    pan: float = Field(0, ge=-1, le=1)
    tilt: float = Field(0, ge=-1, le=1)


class Pick(Command):
    type: Literal["pick"]
    frame: Count
    x: Number
    y: Number


class PickBox(Command):
    type: Literal["pick_box"]
    frame: Count
    box: Corners


class Follow(Command):
    type: Literal["follow"]
    track: Count


class GoTo(Command):
    type: Literal["go_to"]
    pan_deg: Angle
    tilt_deg: Angle


class GoToPreset(Command):
    type: Literal["preset"]
    name: Name


AnyCommand = Plain | Take | Motion | Jog | Pick | PickBox | Follow | GoTo | GoToPreset
STOP = Plain(type="stop")


def only_stops(command: AnyCommand) -> bool:
    """Whether it can do nothing but end motion. Such a command is never late or too many."""
    match command:
        case Jog(pan=0, tilt=0) | Motion(on=False) | Plain(type="stop" | "release" | "give_up"):
            return True
    return False


class Ack(Message):
    """This frame has arrived, and so have those before it."""

    type: Literal["ack"] = "ack"
    frame: Count


class Alive(Message):
    """The holder's heartbeat, when it has nothing else to send."""

    type: Literal["alive"] = "alive"


# From the rig


class Sender(Message):
    """One socket, or one user's REST calls."""

    client: Name
    user: UUID
    name: Name


class State(Message):
    type: Literal["state"] = "state"
    time_s: Number | None = None
    online: bool = False
    notice: Text = ""  # why it is not online
    simulated: bool = False
    camera: Name = ""
    mount: Name = ""
    detector: Name = ""
    classes: Annotated[list[Name], Field(max_length=1000)] = []
    notes: Annotated[list[Text], Field(max_length=10)] = []
    camera_fault: Text = ""
    mount_fault: Text = ""
    zeroed: bool = False
    may_follow: bool = False  # a real rig may once its axes are confirmed
    warning: Text = ""
    stopped_by: Name = ""
    motion: bool = False
    holder: Sender | None = None
    mode: Name = ""
    followed: Count | None = None


class Telemetry(Message):
    type: Literal["telemetry"] = "telemetry"
    time_s: Number
    pose_deg: Pair
    speed_dps: Pair
    error_deg: Pair | None = None
    on_target: bool = False
    delay_ms: Number | None = None  # from a frame's arrival at the rig until it is ready to send
    fps: Number = 0


class Box(Message):
    track: Count
    label: Name
    score: Number
    box: Corners
    seen: bool  # False while it is only predicted


class FrameInfo(Message):
    type: Literal["frame"] = "frame"
    number: Count
    time_s: Number
    captured_unix_s: Number
    width: Side
    height: Side
    detector: Name
    tracks: Annotated[list[Box], Field(max_length=limits.RIG_TRACKS)]
    followed: Count | None
    locked: bool = False
    telemetry: Telemetry


class Event(Message):
    type: Literal["event"] = "event"
    time_s: Number
    happened_s: Number  # earlier than `time_s` if a frame showed it
    kind: Name
    text: Text
    track: Count | None = None


Refusal = Literal["invalid", "forbidden", "too_many", "offline", "late", "control", "refused"]


class Reply(Message):
    type: Literal["reply"] = "reply"
    time_s: Number | None = None
    client: Name = ""
    id: Count | None = None
    command: Name = ""
    error: Refusal | None = None
    detail: Text = ""


class Calibrated(Message):
    """Settings that the rig has measured, for the server to keep."""

    type: Literal["calibrated"] = "calibrated"
    settings: dict[str, Any]


class SessionInfo(Message):
    type: Literal["session"] = "session"
    id: UUID
    started_unix_s: Annotated[float, Field(ge=0, le=1e10)]
    operator: UUID | None
    simulated: bool
    detector: Name
    settings: FollowSettings


class Part(Message):
    """A piece of a recorded session, which follows it as a JPEG follows a frame."""

    type: Literal["part"] = "part"
    session: SessionInfo
    offset: Count
    size: Annotated[int, Field(gt=0, le=limits.RIG_SESSION_BYTES)]


# From the server


class Preset(Message):
    name: Name
    pan_deg: Angle
    tilt_deg: Angle


class Config(Message):
    type: Literal["config"] = "config"
    rig: UUID
    name: Name
    settings: FollowSettings
    presets: list[Preset]
    store_video: bool
    store_snapshots: bool


class Welcome(Message):
    type: Literal["welcome"] = "welcome"
    client: Name
    may_command: bool


class Order(Message):
    type: Literal["order"] = "order"
    sender: Sender
    command: Annotated[AnyCommand, Field(discriminator="type")]


class Gone(Message):
    type: Literal["gone"] = "gone"
    client: Name


class Beat(Message):
    type: Literal["beat"] = "beat"
    watched: bool


class Received(Message):
    """Where a session's next part starts. At its size, the server has stored it."""

    type: Literal["received"] = "received"
    session: UUID
    offset: Count
