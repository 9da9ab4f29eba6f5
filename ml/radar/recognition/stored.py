"""A trained recogniser in a model file, with what prediction must know about it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError, model_validator

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.faults import first_fault
from ml.core.items import Item
from ml.core.modelfile import Model, read_model, write_model
from ml.radar.files.line import Line
from ml.radar.recognition.coverage import Coverage
from ml.radar.recognition.method import Answers, Recogniser

StudyName = Literal["wires", "soil"]


@dataclass(frozen=True)
class Trained:
    """`target` is the class that is sought, and `empty_class` that of ground with nothing in it."""

    recogniser: Recogniser
    classes: list[str]
    target: str | None
    temperature: float
    coverage: Coverage
    simulated_only: bool = False
    empty_class: str | None = None
    name: str = "The model"  # of its file, for messages

    def answer(self, scans: Sequence[Line]) -> Answers:
        with _blamed(self.name):
            return self._checked(self.recogniser.answer(scans))

    def detect(self, line: Line) -> Answers | None:
        """A row for each echo along a line, or None if the recogniser cannot search for them."""
        detect = getattr(self.recogniser, "detect", None)
        with _blamed(self.name):
            found = detect(line) if detect else None
            return found and self._checked(found)

    def _checked(self, answers: Answers) -> Answers:
        """Arrays that pass every check of their shapes may still hold nonsense."""
        logits = answers.logits
        if len(logits) and not (logits.shape[1] == len(self.classes) and np.isfinite(logits).all()):
            raise ValueError("it does not give a number for each of its classes")
        return answers

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Calibrated, from (m, classes)."""
        scaled = np.asarray(logits, float) / self.temperature
        odds = np.exp(scaled - scaled.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class _Settings(BaseModel, extra="forbid", allow_inf_nan=False):
    """The JSON part of a model."""

    recogniser: dict[str, Any]
    classes: list[Annotated[str, Field(min_length=1)]] = Field(
        min_length=2, max_length=limits.CLASSES
    )
    target: str | None
    temperature: float = Field(ge=1e-6, le=1e6)
    coverage: Coverage
    simulated_only: bool
    empty_class: str | None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("it names a class twice")
        if not {self.target, self.empty_class} <= {None, *self.classes}:
            raise ValueError("its target or its empty class is not one of its classes")
        if not isinstance(self.recogniser.get("kind"), str):
            raise ValueError("it does not name its kind of recogniser")
        return self


def save(trained: Trained, study: StudyName, context: Context) -> None:
    """Write `model.mercek` among the outputs."""
    recogniser = trained.recogniser
    stored = {field: getattr(trained, field) for field in _Settings.model_fields}
    settings = _Settings(**stored | {"recogniser": recogniser.settings})
    model = Model(
        f"{study}.predict",
        recogniser.description,
        settings.model_dump(),
        recogniser.arrays,
        synthetic=trained.simulated_only,
    )
    write_model(model, context)


@lru_cache(maxsize=4)
def open_model(item: Item, study: StudyName) -> Trained:
    """Checked, and remembered by name and hash."""
    from ml.radar.recognition import methods

    model = read_model(item, f"{study}.predict")
    with _blamed(item.name):
        settings = _Settings.model_validate(model.settings)
        recogniser = methods.load(settings.recogniser["kind"], settings.recogniser, model.arrays)
    return replace(Trained(**dict(settings)), recogniser=recogniser, name=item.name)


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    """Settings and arrays that do not fit together make numpy and torch raise errors like these."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError, ArithmeticError) as error:
        message = f"{name} cannot be used: {_cause(error)}. Train the model again."
        raise InputError(message, "model") from error


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error).partition("\n")[0][:200].rstrip(".")
    return first_fault(error).in_settings
