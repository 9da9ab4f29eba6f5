"""The Uno's firmware, and building it with Debian's toolchain in place of the Arduino IDE."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from ml.core.errors import InputError

SKETCH = Path(__file__).parent / "mercek_mount" / "mercek_mount.ino"
ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")

_CORE = ARDUINO / "cores" / "arduino"
_CORE_C = ("hooks.c", "wiring.c")
_CORE_CPP = ("abi.cpp", "HardwareSerial.cpp", "HardwareSerial0.cpp", "main.cpp", "Print.cpp")
_GCC = (
    *("avr-gcc", "-mmcu=atmega328p", "-Os", "-ffunction-sections", "-fdata-sections"),
    *("-DF_CPU=16000000L", "-DARDUINO=10807", "-DARDUINO_AVR_UNO", "-DARDUINO_ARCH_AVR"),
    "-DDECIMAL_DIG=__DECIMAL_DIG__",  # which the core expects, and avr-gcc 5 leaves out of C++
    *(f"-I{_CORE}", f"-I{ARDUINO / 'variants' / 'standard'}"),
)
_CPP = (*_GCC, "-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics")


def has_toolchain() -> bool:
    return bool(shutil.which("avr-gcc")) and _CORE.is_dir()


def build(folder: Path) -> Path:
    """Compile the sketch into `folder`, and give the ELF file. Its .hex lies beside it."""
    if not has_toolchain():
        raise InputError(
            "Install Debian's gcc-avr, avr-libc and arduino-core-avr, "
            f"or open {SKETCH} in the Arduino IDE."
        )
    folder.mkdir(parents=True, exist_ok=True)
    elf = folder.resolve() / f"{SKETCH.stem}.elf"
    with tempfile.TemporaryDirectory() as objects:

        def run(*command: str | Path) -> None:
            subprocess.run(command, cwd=objects, check=True)

        run(*_GCC, "-std=gnu11", "-c", *(_CORE / name for name in _CORE_C))
        run(*_CPP, "-c", *(_CORE / name for name in _CORE_CPP))
        run(*_CPP, "-Wall", "-Wextra", "-Werror", "-c", "-x", "c++", SKETCH)
        run(*_GCC, "-Wl,--gc-sections", "-o", elf, *sorted(Path(objects).iterdir()))
        run("avr-objcopy", "-O", "ihex", "-R", ".eeprom", elf, elf.with_suffix(".hex"))
    return elf


def flash(image: Path, port: str) -> None:
    """Write a .hex file to the Uno through its bootloader."""
    if not shutil.which("avrdude"):
        raise InputError("Install avrdude, which writes to the board.")
    command = ["avrdude", "-p", "atmega328p", "-c", "arduino", "-b", "115200", "-D", "-P", port]
    if subprocess.run([*command, "-U", f"flash:w:{image.name}:i"], cwd=image.parent).returncode:
        raise InputError(f"Could not flash {port}. Check the port, and stop `mercek rig` first.")
