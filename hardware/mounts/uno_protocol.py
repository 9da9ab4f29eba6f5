"""The lines that pass between the host and hardware/firmware/mercek_mount."""

import binascii
import enum
import re
from typing import NamedTuple

VERSION = 1


class Flag(enum.IntFlag):
    STOPPED = 1
    HOMING = 2
    HOMED = 4


class Report(NamedTuple):
    session: int
    clock_ms: int  # wraps at 2**16
    pan_steps: int
    tilt_steps: int
    pan_millisteps_per_s: int
    tilt_millisteps_per_s: int
    flags: int
    switch_hits: int
    homing_attempt: int


def encode(letter: str, *values: int) -> bytes:
    # Commas, since a space is what ends a command to the Uno's bootloader.
    body = ",".join([letter, *map(str, values)]).encode()
    return b"#%s*%04X\n" % (body, binascii.crc_hqx(body, 0))


def decode_report(line: bytes) -> Report | None:
    """None unless the line ends in a sound report of this version."""
    found = re.search(rb"#(P,%d((?:,-?\d+){9}))\*([0-9A-F]{4})$" % VERSION, line)
    if not found or binascii.crc_hqx(found[1], 0) != int(found[3], 16):
        return None
    return Report(*map(int, found[2].split(b",")[1:]))
