"""`mercek rig`: its options, turned into those of the rig's process."""

import argparse
import logging
import os
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from hardware.cameras import CameraConfig
from hardware.mounts import MountConfig
from hardware.rig.link import socket_address
from hardware.rig.wire import first_fault
from ml.core.errors import InputError
from ml.core.operation import Params, suggestion
from webapp.datafolder import data_folder

TOKEN_VARIABLE = "MERCEK_RIG_TOKEN"
DEVICES: dict[str, type[Params]] = {"--camera": CameraConfig, "--mount": MountConfig}

P = TypeVar("P", bound=Params)


def start(args: argparse.Namespace) -> None:
    socket_address(args.server)
    token, values = _token(args), _values(args)
    if args.camera and args.world:
        raise InputError("--world is for the simulated camera. Leave out --camera, or --world.")
    if bool(args.port) != (args.mount != "simulated"):
        raise InputError(
            "A real mount needs both --mount and --port, such as uno and /dev/ttyACM0."
        )
    for path in filter(None, (args.world, args.model)):
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}.")
    camera = _config(CameraConfig, values, source=args.camera) if args.camera else None
    mount = _config(MountConfig, values, board=args.mount, port=args.port) if args.port else None
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("hardware").setLevel(logging.INFO)

    from hardware.rig.process import Options, run

    folder = data_folder()
    devices = args.detector, args.model, args.world, camera, mount, max(args.threads, 1)
    run(Options(args.server, token, folder / "unsent", folder / "cache", *devices, args.wait))


def _token(args: argparse.Namespace) -> str:
    token = args.token or os.environ.get(TOKEN_VARIABLE, "")
    if args.token_file:
        token = _read(args.token_file)
    token = token.strip().strip("'\"")
    if not token:
        raise InputError(
            f"Give the rig's token in {TOKEN_VARIABLE} or with --token-file. "
            "Its page shows one when the rig is added."
        )
    if not re.fullmatch(r"[!-~]{1,200}", token):
        raise InputError("That is not a token. Give only its 64 letters and digits.")
    return token


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(1024)
    except OSError as error:
        raise InputError(f"Cannot read the token from {str(path)!r}: {error.strerror}.") from error
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell's > writes it
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace")


def _values(args: argparse.Namespace) -> dict[str, str]:
    owners = {name: option for option, config in DEVICES.items() for name in config.model_fields}
    values = {}
    for word in args.set:
        key, equals, values[key] = word.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {word!r}.")
        if key not in owners:
            raise InputError(f"There is no setting {key!r}. {suggestion(key, list(owners))}")
        if not (args.camera if owners[key] == "--camera" else args.port):
            raise InputError(f"{key} is a setting of a real device. Name it with {owners[key]}.")
    return values


def _config(config: type[P], values: dict[str, str], **named: Any) -> P:
    own = {key: value for key, value in values.items() if key in config.model_fields}
    try:
        return config.model_validate(own | named)
    except ValidationError as error:
        raise InputError(first_fault(error)) from error
