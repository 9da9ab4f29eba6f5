"""Declaring a study and its operations. Forms, REST and the command line follow from these."""

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, ValidationError, WithJsonSchema

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.faults import first_fault
from ml.core.items import Item
from ml.core.reproduction import Reproduction
from ml.core.result import Result


class Params(BaseModel):
    """Base of an operation's parameters. Declare each with `param`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        field_title_generator=lambda name, _: name.replace("_", " ").capitalize(),
    )


def param(
    default: Any = ...,
    *,
    help: str,
    unit: str = "",
    advanced: bool = False,
    reads: str = "",
    **rules: Any,
) -> Any:
    """One parameter. Forms fold the `advanced` ones away; `rules` go to pydantic's `Field`."""
    extra: dict[str, Any] = {"x-unit": unit, "x-advanced": advanced}
    if reads:
        extra["x-reads"] = reads
    return Field(default, description=help, json_schema_extra=extra, **rules)


# The name of a label column, or "" for none. Forms offer the dataset's columns.
Column = Annotated[str, WithJsonSchema({"type": "string", "x-kind": "column"})]

# A trained model. Each interface makes the Item itself, from a path or from an id that the
# caller may read, so text from a request can never name a path. If another operation applies
# it, name that one with `param(reads=OPERATION)`.
ModelFile = Annotated[InstanceOf[Item], WithJsonSchema({"type": "string", "x-kind": "model"})]

# Any other file, made into an Item in the same way. Say which with `param(reads=KIND)`.
InputFile = Annotated[InstanceOf[Item], WithJsonSchema({"type": "string", "x-kind": "file"})]

Function = Callable[[Sequence[Item], Any, Context], Result]
F = TypeVar("F", bound=Function)


@dataclass(frozen=True)
class Parameter:
    """One parameter as forms, help and docs show it."""

    name: str
    title: str
    help: str
    kind: str  # "column", "model", "file", or a JSON Schema type
    required: bool
    default: Any
    choices: Sequence[Any]
    minimum: float | None
    maximum: float | None
    unit: str
    advanced: bool
    reads: str

    @classmethod
    def from_schema(cls, name: str, declared: dict[str, Any]) -> "Parameter":
        spec = declared | declared.get("anyOf", [{}])[0]  # an optional value's own type is first
        return cls(
            name=name,
            title=spec["title"],
            help=spec.get("description", ""),
            kind=spec.get("x-kind", spec.get("type", "string")),
            required="default" not in spec,
            default=spec.get("default"),
            choices=spec.get("enum", [spec["const"]] if "const" in spec else []),
            minimum=spec.get("minimum"),
            maximum=spec.get("maximum"),
            unit=spec.get("x-unit", ""),
            advanced=spec.get("x-advanced", False),
            reads=spec.get("x-reads", ""),
        )

    def parse(self, value: Any) -> Any:
        """Text as people type it. pydantic would match neither "45" to 45, nor "SVM" to "svm"."""
        if not isinstance(value, str):
            return value
        if not value.strip() and not self.required and self.default is None:
            return None
        if self.kind == "number" and re.fullmatch(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))", value.strip()):
            return value.replace(",", ".")  # but 1,500 could be either, and is refused
        return next((c for c in self.choices if str(c).lower() == value.strip().lower()), value)

    @property
    def accepts(self) -> str:
        """The values that it takes, in words."""
        if self.choices:
            return ", ".join(map(str, self.choices))
        lowest = "" if self.minimum is None else f"from {self.minimum}"
        highest = "" if self.maximum is None else f"up to {self.maximum}"
        return " ".join(filter(None, [self.kind, lowest, highest, self.unit]))


@dataclass(frozen=True)
class Operation:
    """`function(inputs, params, context)`, with what the interfaces need to know about it."""

    name: str
    title: str
    description: str
    reads: tuple[str, ...]
    params: type[Params]
    function: Function

    @cached_property
    def schema(self) -> dict[str, Any]:
        return self.params.model_json_schema()

    @cached_property
    def parameters(self) -> list[Parameter]:
        return [Parameter.from_schema(*pair) for pair in self.schema["properties"].items()]

    @property
    def study(self) -> str:
        return self.name.partition(".")[0]

    @property
    def methods(self) -> Sequence[str]:
        """The choices of its parameter `method`, if there are several to compare."""
        choices = next((p.choices for p in self.parameters if p.name == "method"), [])
        return choices if len(choices) > 1 else []

    def params_of_kind(self, *kinds: str) -> list[str]:
        return [parameter.name for parameter in self.parameters if parameter.kind in kinds]

    def validate(self, values: Mapping[str, Any]) -> Params:
        """Check typed or submitted values, and fill in the defaults."""
        typed = {p.name: p.parse(values[p.name]) for p in self.parameters if p.name in values}
        try:
            return self.params.model_validate({**values, **typed})
        except ValidationError as error:
            fault = first_fault(error)
            name = str(fault.path[0]) if fault.path else None
            if fault.kind == "extra_forbidden":
                message = f"{self.name} has no parameter {name!r}. "
                message += suggestion(str(name), list(self.params.model_fields))
            elif fault.kind == "missing":
                message = f"{self.name} needs the parameter {name!r}."
            else:
                given = repr(fault.given)
                where = f"{name}={given}: " if name and len(given) < 50 else ""
                message = where + fault.cause + "." * (not fault.cause.endswith("?"))
            raise InputError(message, name) from error


def suggestion(typed: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(typed, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."


@dataclass(frozen=True)
class Example:
    """A synthetic dataset that `generate(folder)` writes, and a first run to make on it."""

    title: str
    generate: Callable[[Path], None]
    operation: str
    params: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class FileKind:
    """A kind of file that a study reads, besides the images and tables that all do.

    `inspect(item)` checks the whole file, and gives facts about it and a JPEG thumbnail or None.
    Its fact "summary" is shown in the gallery. A file that ends in one of `side_suffixes` goes
    with the file of the same stem. An uploaded table that it `claims` is of this kind, and not
    a table of labels. If it goes `with_others`, that holds among a command line's files too.
    """

    name: str
    suffixes: Sequence[str]
    inspect: Callable[[Item], tuple[dict[str, Any], bytes | None]]
    side_suffixes: Sequence[str] = ()
    claims: Callable[[Item], bool] | None = None
    with_others: bool = False


@dataclass
class Study:
    """A named set of operations.

    The declaring module must import nothing heavy, since the web process loads it. Operations
    import their libraries when called; `preload` names those modules, so that a worker has
    them ready before the first job. If any of them imports torch, name "torch" too: other
    studies' jobs then do not wait for it.
    """

    name: str
    title: str
    description: str
    example: Example | None = None
    preload: Sequence[str] = ()
    kinds: Sequence[FileKind] = ()
    label_columns: Sequence[str] = ()  # that it prefers to a dataset's usual one
    reproduction: Reproduction | None = None
    operations: list[Operation] = field(default_factory=list)

    @property
    def uses_torch(self) -> bool:
        return "torch" in self.preload

    def operation(self, title: str, *, reads: str = "", name: str = "") -> Callable[[F], F]:
        """Declare the decorated function as `STUDY.FUNCTION`, or as `STUDY.NAME`.

        Its docstring is the description, and the annotation of `params` gives the parameters.
        `reads` names the kinds of its input files, the usual one first: "radar image".
        """

        def declare(function: F) -> F:
            full = f"{self.name}.{name or function.__name__}"
            description = " ".join((function.__doc__ or "").split())
            params = get_type_hints(function)["params"]
            self.operations.append(
                Operation(full, title, description, tuple(reads.split()), params, function)
            )
            return function

        return declare
