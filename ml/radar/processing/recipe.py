"""Processing steps as text and as a file. The web process loads this."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from ml.core import limits
from ml.core.errors import InputError
from ml.core.faults import first_fault
from ml.core.items import Item
from ml.core.jsontext import parse_json
from ml.core.operation import Parameter, suggestion
from ml.formats.text import decode
from ml.radar.processing.step_params import STEPS, AnyStep, Step

FORMAT_VERSION = 1
_TYPED_STEP = re.compile(r"([\w-]+)\s*(?:\(([^()]*)\))?[\s,;]*")
# A comma before a digit is a decimal comma.
_BETWEEN_SETTINGS = re.compile(r"(?:;|,(?!\d))\s*|(?<![=\s])\s+(?=\w+\s*=)")


def parse_steps(given: str | Sequence[Mapping[str, Any] | Step]) -> list[Step]:
    """Steps from dicts, from their JSON, or from text: `dewow, gain(kind=agc, window_ns=5)`."""
    entries = _entries(given.strip()) if isinstance(given, str) else given
    if not isinstance(entries, list | tuple) or len(entries) > limits.RECIPE_STEPS:
        raise InputError(f"Give a list of at most {limits.RECIPE_STEPS} steps.", "steps")
    return [entry if isinstance(entry, AnyStep) else _step(entry) for entry in entries]  # type: ignore[misc]


def _entries(text: str) -> Any:
    if text.startswith(("[", "{")):
        try:
            return parse_json(text)
        except ValueError as error:
            raise InputError(f"The steps are not valid JSON: {error}.", "steps") from error
    entries, at = [], 0
    while at < len(text) and text.lower() != "none":
        found = _TYPED_STEP.match(text, at)
        if found is None:
            raise InputError(
                f"The steps cannot be read from {text[at : at + 30]!r} on. "
                "Write them like: dewow, bandpass(low_mhz=200, high_mhz=800), gain(kind=agc).",
                "steps",
            )
        entry = {"step": found[1]}
        for setting in filter(str.strip, _BETWEEN_SETTINGS.split(found[2] or "")):
            key, equals, value = setting.partition("=")
            if not equals:  # gain(agc)
                key, value = "kind", key
                if not value.strip(" '\"").isalpha():
                    message = f"Name each setting of {found[1]}, as in bandpass(low_mhz=200)."
                    raise InputError(message, "steps")
            entry[key.strip().lower()] = value.strip().strip("'\"")
        entries.append(entry)
        at = found.end()
    return entries


def _step(entry: Any) -> Step:
    entry = {"step": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, Mapping) or "step" not in entry:
        raise InputError('Each step needs its name, as in {"step": "dewow"}.', "steps")
    typed = str(entry["step"])
    name = next((name for name in STEPS if _letters(name) == _letters(typed)), None)
    if name is None:
        message = f"There is no step {typed[:40]!r}. {suggestion(typed, list(STEPS))}"
        raise InputError(message, "steps")
    settings, values = _SETTINGS[name], {}
    for key, value in entry.items():
        if key in settings:
            values[key] = settings[key].parse("" if value in ("auto", "None") else value)
        elif key != "step":
            message = f"{name} has no setting {key!r}. {suggestion(str(key), list(settings))}"
            raise InputError(message, "steps")
    try:
        return STEPS[name].model_validate(values)
    except ValidationError as error:
        fault = first_fault(error)
        where = f"({fault.path[0]}={fault.given})" if fault.path else ""
        message = f"{name}{where}: {fault.cause}."
        raise InputError(message, "steps") from error


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


_SETTINGS = {
    name: {
        key: Parameter.from_schema(key, declared)
        for key, declared in model.model_json_schema()["properties"].items()
        if key != "step"
    }
    for name, model in STEPS.items()
}


def steps_text(steps: Sequence[Step]) -> str:
    """The text that `parse_steps` reads back. Settings at their defaults are left out."""

    def typed(step: Step) -> str:
        changed = step.model_dump(exclude_defaults=True).items()
        settings = ", ".join(f"{k}={str(v).lower().removesuffix('.0')}" for k, v in changed)
        return f"{step.step}({settings})" if settings else step.step

    return ", ".join(map(typed, steps))


def recipe_text(steps: Sequence[Step]) -> str:
    """The content of a `.recipe` file. Every setting is written, since defaults may change."""
    entries = [{"step": step.step} | step.model_dump() for step in steps]
    return json.dumps({"mercek_recipe": FORMAT_VERSION, "steps": entries}, indent=2) + "\n"


def read_recipe(item: Item) -> list[Step]:
    if item.path.stat().st_size > limits.RECIPE_BYTES:
        most = limits.RECIPE_BYTES // limits.MB
        raise InputError(f"{item.name} is over {most} MB. Choose a saved recipe.", "recipe")
    try:
        content = parse_json(decode(item.path.read_bytes(), ["utf_8", "utf_32", "utf_16"]) or "")
        newer = content["mercek_recipe"] > FORMAT_VERSION
        entries = [] if newer else content["steps"]
    except (ValueError, LookupError, TypeError) as error:
        message = f"{item.name} is not a recipe, or is damaged. Save it again from the viewer."
        raise InputError(message, "recipe") from error
    if newer:
        raise InputError(f"{item.name} was made by a newer Mercek. Upgrade to use it.", "recipe")
    try:
        return parse_steps(entries)
    except InputError as error:
        raise InputError(f"{item.name}: {error}", "recipe") from error


def inspect_recipe(item: Item) -> tuple[dict[str, Any], None]:
    steps = read_recipe(item)
    summary = steps_text(steps) or "No steps"
    return {"summary": summary, "steps": [step.model_dump() for step in steps]}, None
