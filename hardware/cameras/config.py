"""Which camera, and what to ask of it."""

import re
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, field_validator

from ml.core.operation import Params, param


class CameraConfig(Params):
    model_config = ConfigDict(hide_input_in_errors=True)  # an address may hold a password

    source: str = param(
        "0", repr=False, help="A USB camera's number or device, an rtsp:// address, or a video."
    )
    width: int = param(640, ge=16, le=8192, unit="px", help="Wider frames are scaled down to it.")
    height: int = param(480, ge=16, le=8192, unit="px", help="Asked of a USB camera.")
    fps: float = param(
        25, ge=1, le=240, help="Asked of a USB camera, and used for a file that states none."
    )

    @field_validator("source")
    @classmethod
    def _can_be_opened(cls, source: str) -> str:
        source = source.strip()
        kind = _kind(source)
        if kind == "stream" and not re.match(r"rtsps?://.", source, re.IGNORECASE):
            raise ValueError("A camera's address must start with rtsp:// or rtsps://.")
        if kind == "file" and not Path(source).expanduser().is_file():
            raise ValueError(
                f"There is no file {_without_secrets(source)!r}. Give a video, a USB camera's "
                "number such as 0, or an rtsp:// address."
            )
        return source

    @property
    def kind(self) -> Literal["usb", "stream", "file"]:
        return _kind(self.source)

    @property
    def name(self) -> str:
        """Fit to show to anyone."""
        if self.kind == "file":
            return Path(self.source).name
        return f"USB camera {self.source}" if self.kind == "usb" else _without_secrets(self.source)


def _kind(source: str) -> Literal["usb", "stream", "file"]:
    if source.isdecimal() or source.startswith("/dev/"):
        return "usb"
    return "stream" if "://" in source else "file"


def _without_secrets(address: str) -> str:
    """Scheme and host alone, since some cameras take the password in the path or the query."""
    if "://" not in address:
        return address.rpartition("@")[2]
    scheme, _, rest = address.partition("://")
    login, at, place = rest.rpartition("@")
    if at and re.search(r"[/?].*=", login):  # that @ may be within a password in the path
        return f"{scheme}://…"
    return f"{scheme}://{re.split(r'[/?#]', place)[0]}"
