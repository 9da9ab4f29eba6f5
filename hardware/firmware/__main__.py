"""Build the Uno's firmware, and flash it if a port is given."""

import argparse
from pathlib import Path

from hardware.firmware import SKETCH, build, flash
from ml.core.errors import InputError

parser = argparse.ArgumentParser(
    "python -m hardware.firmware", description=__doc__, epilog=f"The sketch is {SKETCH}"
)
parser.add_argument("--out", type=Path, default=Path("build"), help="default: build")
parser.add_argument("--port", help="the Uno's serial port, such as /dev/ttyACM0")
args = parser.parse_args()
try:
    image = build(args.out).with_suffix(".hex")
    print(f"Built {image}")
    if args.port:
        flash(image, args.port)
except InputError as error:
    parser.exit(2, f"{error}\n")
