"""What rigs, viewers and motor boards send, and a rig's recorded session."""

import io
import re
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from benchmarks.hostile.files import PIXELS
from benchmarks.hostile.sample import Sample
from hardware.follow.settings import FollowSettings
from hardware.follow.statistics import Sample as Telemetry
from hardware.mounts import uno_protocol
from hardware.mounts.config import MountConfig
from hardware.mounts.grbl import GrblMount
from hardware.mounts.link import LINE_BYTES
from hardware.mounts.stepper import StepperMount
from hardware.mounts.uno import UnoMount
from hardware.rig import frames, protocol, spool, wire
from hardware.rig.operation import SESSION, SessionParams
from hardware.rig.recorder import Row
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.runner import execute

_GRBL = """Grbl 1.1h ['$' for help]
<Idle|MPos:0.000,0.000,0.000|FS:0,0>
$13=0\n$22=1\n$100=80.000\n$101=80.000\n$110=600.000\n$111=600.000\n$120=40.000\n$121=40.000
ok
<Idle|MPos:0.000,0.000,0.000|FS:0,0>
ok
<Jog|MPos:0.012,0.012,0.000|FS:60,0>
error:15
<Idle|WPos:0.025,0.025,0.000|FS:0,0>
ALARM:1
"""
_UNO = "".join(f"P,1,7,{20 * n},{n},-{n},50000,-50000,0,0,0\n" for n in range(6))
_ID = uuid.UUID(int=1)


def _talk(mount: StepperMount, lines: list[bytes]) -> Any:
    """As the serial link does, with no port. A board's nonsense must never raise."""
    for number, line in enumerate(lines):
        mount.hear(line.strip()[-LINE_BYTES:], number / 50)
        mount.drive(10, 10)
        if re.search(rb"nan|inf", said := mount.speak(number / 50)):
            raise FloatingPointError(f"it sent {said!r}")
    return mount.state()


def _grbl(item: Item) -> Any:
    mount = GrblMount(MountConfig(board="grbl", port="none"))
    return _talk(mount, item.path.read_bytes().split(b"\n"))


def _uno(item: Item) -> Any:
    mount = UnoMount(MountConfig(port="none"))
    mount._session = 7
    lines = item.path.read_bytes().decode(errors="replace").split("\n")
    return _talk(mount, [uno_protocol.encode(line) for line in lines])


def _message(sound: protocol.Message, expected: TypeAdapter[Any]) -> Sample:
    def read(item: Item) -> Any:
        try:
            return wire.read_command(item.path.read_bytes(), expected).model_dump_json()
        except ValidationError as error:
            raise InputError(wire.first_fault(error)) from error

    return Sample({f"{type(sound).__name__}.json": sound.model_dump_json().encode()}, read, False)


def _session() -> bytes:
    about: dict[str, Any] = {"operator": _ID, "simulated": True, "settings": FollowSettings()}
    session = protocol.SessionInfo(id=_ID, started_unix_s=1.7e9, detector="Motion", **about)
    spool.write_record(file := io.BytesIO(), session)
    spool.write_record(file, protocol.Event(time_s=1, happened_s=1, kind="lock", text="", track=1))
    for n in range(6):
        seen = Telemetry(n / 2, "following", n, 1, 2, 0, 1, n > 1, True, 0.5, 0.1, n + 0.5, 1, 11)
        row = Row(sample=seen, box=(0.1, 0.1, 0.5, 0.9), in_video=True, is_snapshot=n == 2)
        spool.write_record(file, row, frames.encode(PIXELS))
    return file.getvalue()


def _report(item: Item) -> Any:
    with tempfile.TemporaryDirectory() as out:
        return execute(SESSION, [item], SessionParams(subject_height_m=2), Context(Path(out), 1))


def rig(folder: Path) -> Iterator[Sample]:
    yield Sample({"grbl.txt": _GRBL.encode()}, _grbl, is_file=False)
    yield Sample({"uno.txt": _UNO.encode()}, _uno, is_file=False)
    sender, settings = protocol.Sender(client="a", user=_ID, name="ada"), FollowSettings()
    pick = protocol.PickBox(type="pick_box", id=1, frame=2, box=(1, 2, 30, 40))
    telemetry = protocol.Telemetry(time_s=1, pose_deg=(1, 2), speed_dps=(3, 4))
    box = protocol.Box(track=1, label="person", score=0.9, box=(1, 2, 3, 4), seen=True)
    sizes: dict[str, Any] = {
        "number": 1,
        "time_s": 1,
        "captured_unix_s": 1,
        "width": 32,
        "height": 24,
    }
    frame = protocol.FrameInfo(**sizes, detector="", tracks=[box], followed=1, telemetry=telemetry)
    stores: dict[str, Any] = {"store_video": True, "store_snapshots": True, "presets": []}
    yield _message(pick, wire.FROM_VIEWER)
    yield _message(protocol.State(holder=sender, classes=["person"]), wire.FROM_RIG)
    yield _message(frame, wire.FROM_RIG_PACKED)
    yield _message(protocol.Order(sender=sender, command=pick), wire.TO_RIG)
    yield _message(protocol.Config(rig=_ID, name="", settings=settings, **stores), wire.TO_RIG)
    yield Sample({"rig.session": _session()}, _report, is_file=False)
