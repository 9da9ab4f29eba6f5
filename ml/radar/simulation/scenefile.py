"""Reading scenes in gprMax's `.in` language. Nothing in a file is ever run."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import ValidationError

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.text import decode, listed, tidy
from ml.radar.simulation.scene import Component, Scene, snap

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1254"]
_VIEWS = ("geometry_view", "geometry_objects_write", "snapshot")
_FORMS = {  # what follows each command; a part in brackets may be left out
    "title": "",
    "domain": "x y z",
    "domain_mode": "TM",
    "dx_dy_dz": "dx dy dz",
    "time_window": "seconds_or_iterations",
    "pml_cells": "x0 [y0 z0 xmax ymax zmax]",
    "src_steps": "dx dy dz",
    "rx_steps": "dx dy dz",
    "material": "permittivity conductivity permeability magnetic_loss name",
    "waveform": "kind amplitude frequency name",
    "hertzian_dipole": "z x y z waveform [start stop]",
    "rx": "x y z [name outputs...]",
    "box": "x0 y0 z0 x1 y1 z1 material [y|n]",
    "cylinder": "x y z0 x y z1 radius material [y|n]",
    "triangle": "x1 y1 z1 x2 y2 z2 x3 y3 z3 thickness material [y|n]",
}
_REQUIRED = ("domain", "dx_dy_dz", "time_window", "waveform", "hertzian_dipole", "rx")
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE)

Fields = dict[str, Any]


@dataclass(frozen=True)
class _Command:
    file: str
    line: int
    name: str
    words: list[str]

    def fault(self, cause: str) -> InputError:
        sentence = cause if cause.endswith((".", "?")) else f"{cause}."
        return InputError(f"{self.file}, line {self.line}, #{self.name}: {sentence}")

    def numbers(self, start: int, stop: int) -> list[float]:
        for word in self.words[start:stop]:
            if not _NUMBER.fullmatch(word):
                raise self.fault(f"{word[:40]!r} is not a number. Write it like 0.25 or 1.5e9")
        return [float(word) for word in self.words[start:stop]]

    def check_form(self) -> None:
        if self.name not in _FORMS:
            raise self.fault(
                "This command is not supported. Remove it, or run the scene in gprMax. "
                f"Supported are {', '.join(f'#{name}' for name in _FORMS)}"
            )
        form, count = _FORMS[self.name], len(self.words)
        least, most = len(form.split("[")[0].split()), len(form.split())
        if form and count not in (least, most) and not ("..." in form and count > most):
            raise self.fault(f"It has {count} values. Write it as '#{self.name}: {form}'")


def read_scene(item: Item) -> tuple[Scene, list[str]]:
    """The scene in a `.in` file, and notes on what was left out of it."""
    if item.path.stat().st_size > limits.SCENE_BYTES:
        most = limits.SCENE_BYTES // limits.MB
        raise InputError(f"{item.name} is over the limit of {most} MB for a scene.")
    text = decode(item.path.read_bytes(), _ENCODINGS)
    if text is None:
        raise InputError(f"{item.name} is not text. Save the scene as UTF-8.")
    return parse_scene(text, item.name)


def parse_scene(text: str, file: str) -> tuple[Scene, list[str]]:
    """As `read_scene`, from text. `file` names it in messages."""
    commands, notes = _commands(text, file)
    first = {command.name: command for command in reversed(commands)}
    if missing := [f"#{name}" for name in _REQUIRED if name not in first]:
        raise InputError(f"{file} has no {listed(missing, 6)}. A gprMax scene needs each of them.")
    cell = first["dx_dy_dz"].numbers(0, 3)
    if not all(1e-9 <= side <= 1e6 for side in cell):
        raise first["dx_dy_dz"].fault("Give three cell sizes above zero, in metres")
    frame = _Frame(first["domain"].numbers(0, 3), cell)

    fields: Fields = defaultdict(list)
    origins: dict[tuple[str | int, ...], _Command] = {}
    for command in commands:
        if part := frame.part(command):
            field, values = part
            origins[field, len(fields[field])] = command
            if field == "receivers":
                values.setdefault("name", f"rx{len(fields[field]) + 1}")
            fields[field].append(values)
        elif command is not first[command.name]:
            raise command.fault(f"It is already on line {first[command.name].line}. Keep one")
        else:
            settings = frame.settings(command)
            origins |= {(field,): command for field in settings}
            fields |= settings
    try:
        return Scene.model_validate(dict(fields)), notes
    except ValidationError as error:
        fault = error.errors()[0]
        path = fault["loc"] or fault["ctx"]["part"]
        cause = fault["msg"]
        if fault["loc"]:
            field = [step for step in path if isinstance(step, str)][-1]
            cause = f"{field} cannot be {str(fault['input'])[:40]}. {cause}"
        origin = origins.get(path[:2]) or origins.get(path[:1])
        raise (origin.fault(cause) if origin else InputError(f"{file}: {cause}.")) from error


def _commands(text: str, file: str) -> tuple[list[_Command], list[str]]:
    """As in gprMax, a line is a comment unless its first character is a single #."""
    commands, views, indented = [], [], []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text.lstrip("\ufeff")), 1):
        name, colon, values = tidy(line).removeprefix("#").partition(":")
        if not line.startswith("#") or line.startswith("##"):
            if tidy(line).startswith("#") and name in _FORMS:
                indented.append(f"#{name} (line {number})")
            continue
        command = _Command(file, number, name.strip()[:40], values.split())
        if not colon:
            raise command.fault("A command needs a colon after its name. Start a comment with ##")
        if command.name in _VIEWS:
            views.append(f"#{command.name} (line {number})")
        else:
            command.check_form()
            commands.append(command)
    ignored = {"since views are not written": views, "as in gprMax, for being indented": indented}
    return commands, [
        f"Ignored, {why}: {listed(which)}." for why, which in ignored.items() if which
    ]


@dataclass(frozen=True)
class _Frame:
    """The domain and cell that turn a command's 3-D coordinates into a 2-D scene's fields."""

    domain: list[float]
    cell: list[float]

    def level(self, z: float, infinite: int) -> int:
        """The node along z, where `inf` stands for the node `infinite`."""
        return infinite if math.isinf(z) else snap(min(max(z, -1e6), 1e6), self.cell[2])

    def place(self, command: _Command, start: int, end: int | None = None) -> list[float]:
        """x and y. `inf` is the domain's lower (0) or upper (1) `end`, or else goes by its sign."""
        return [
            size * (value > 0 if end is None else end) if math.isinf(value) else value
            for value, size in zip(command.numbers(start, start + 2), self.domain, strict=False)
        ]

    def settings(self, command: _Command) -> Fields:
        words = command.words
        match command.name:
            case "title":
                return {"title": "".join(filter(str.isprintable, " ".join(words)))}
            case "domain":
                if self.level(self.domain[2], 1) != 1:
                    raise command.fault(
                        "Only 2-D scenes in the x-y plane can be simulated, not a 3-D domain. "
                        f"Make it one cell thick in z: {self.cell[2]:g} m"
                    )
                return {"width_m": self.domain[0], "height_m": self.domain[1]}
            case "domain_mode":
                if words[0].upper() != "TM":
                    raise command.fault("Only 2-D TM scenes can be simulated. Write TM")
                return {}
            case "dx_dy_dz":
                dx, dy, dz = self.cell
                return {"dx_m": dx, "dy_m": dy, "dz_m": None if dz == dx else dz}
            case "time_window":
                whole = words[0].lstrip("+-").isdecimal()
                return {"iterations" if whole else "time_window_s": command.numbers(0, 1)[0]}
            case "pml_cells":
                left, bottom, _, right, top, _ = (command.numbers(0, 6) * 6)[:6]
                return {"pml_cells": {"left": left, "bottom": bottom, "right": right, "top": top}}
        *step, along_z = command.numbers(0, 3)
        if along_z:
            raise command.fault("A 2-D scene cannot step along z. Make the third value 0")
        return {"source_step_m" if command.name == "src_steps" else "receiver_step_m": step}

    def part(self, command: _Command) -> tuple[str, Fields] | None:
        """The list that the command adds to and what it adds, or None if it is a setting."""
        words = command.words
        match command.name:
            case "material":
                names = "permittivity conductivity_s_per_m permeability magnetic_loss_ohm_per_m"
                values = dict(zip(names.split(), command.numbers(0, 4), strict=True))
                if values["conductivity_s_per_m"] == math.inf:
                    raise command.fault("For a perfect conductor, use the built-in material pec")
                return "materials", values | {"name": words[4]}
            case "waveform":
                amplitude, frequency = command.numbers(1, 3)
                wave = {"kind": words[0].lower(), "amplitude": amplitude, "frequency_hz": frequency}
                return "waveforms", wave | {"name": words[3]}
            case "hertzian_dipole":
                if words[0].lower() != "z":
                    raise command.fault("In a 2-D scene the dipole must point along z")
                times = dict(zip(("start_s", "stop_s"), command.numbers(5, 7), strict=False))
                return "sources", self.antenna(command, 1) | times | {"waveform": words[4]}
            case "rx":
                fields = self.antenna(command, 0) | ({"name": words[3]} if words[3:] else {})
                outputs = list(dict.fromkeys(words[4:])) or get_args(Component)
                return "receivers", fields | {"outputs": outputs}
            case "box" | "cylinder" | "triangle":
                return "shapes", self.shape(command)
        return None

    def antenna(self, command: _Command, start: int) -> Fields:
        if self.level(command.numbers(start + 2, start + 3)[0], 0) != 0:
            raise command.fault("In a 2-D scene an antenna stands at z = 0")
        return dict(zip(("x_m", "y_m"), self.place(command, start), strict=True))

    def shape(self, command: _Command) -> Fields:
        count = _FORMS[command.name].split().index("material")
        values, (material, *flag) = command.numbers(0, count), command.words[count:]
        if flag and flag[0].lower() not in ("y", "n"):
            raise command.fault(f"End with y or n for smoothing, not {flag[0][:40]!r}")
        fields: Fields
        if command.name == "triangle":
            bases = {self.level(z, 0) for z in values[2:9:3]}
            through = bases == {0} and self.level(values[9], 1) == 1
            fields = {"corners_m": [self.place(command, start) for start in (0, 3, 6)]}
        else:
            low, high = sorted([self.level(values[2], 0), self.level(values[5], 1)])
            through = low <= 0 < high
            (x0, y0), (x1, y1) = self.place(command, 0, 0), self.place(command, 3, 1)
            fields = {"x0_m": x0, "y0_m": y0, "x1_m": x1, "y1_m": y1}
            if command.name == "cylinder":
                through = through and (x0, y0) == (x1, y1)
                fields = {"x_m": x0, "y_m": y0, "radius_m": values[6]}
        if not through:
            raise command.fault(
                f"In a 2-D scene a shape runs straight along z, from 0 to {self.cell[2]:g} m"
            )
        smoothing = not flag or flag[0].lower() == "y"
        return fields | {"shape": command.name, "material": material, "smoothing": smoothing}
