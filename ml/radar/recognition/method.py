"""What a method of recognising scans gives to training and to prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from ml.core.result import Figure
from ml.learning import Watch
from ml.radar.files.line import Line

# Remarks that overrule a label.
NO_OBJECT = "Nothing was found, which does not rule an object out."
UNFAMILIAR = "It looks unlike everything that the model learned from."


@dataclass(frozen=True)
class Examples:
    """n labelled scans, all on one sampling, or all pictures. Every array is (n,)."""

    scans: Sequence[Line]
    classes: Sequence[str]
    truth: np.ndarray  # indices into classes
    units: np.ndarray  # equal for scans that must stay on one side of a validation split
    other: np.ndarray  # class numbers of the other task (soil, or target); -1 where unknown


class Answers(NamedTuple):
    """For m scans. A place is the object's centre, and is NaN where the method knows none."""

    logits: np.ndarray  # (m, classes)
    x_m: np.ndarray  # (m,) on the scan's own axis
    time_ns: np.ndarray  # (m,) of the hyperbola's apex, on the scan's own axis
    depth_m: np.ndarray  # (m,)
    remark: np.ndarray  # (m,) what the classes leave unsaid, as a sentence, or ""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def placeless(logits: np.ndarray) -> Answers:
    unknown = np.full(len(logits), np.nan)
    return Answers(logits, unknown, unknown, unknown, np.full(len(logits), ""))


class Recogniser(Protocol):
    """A trained method. Its module's `load(settings, arrays)` makes it again from a model file."""

    @property
    def settings(self) -> dict[str, Any]: ...

    @property
    def arrays(self) -> dict[str, np.ndarray]: ...

    @property
    def description(self) -> str:
        """What it is and what it learned from, as a sentence."""

    def answer(self, scans: Sequence[Line]) -> Answers:
        """One answer for each scan, which is about as long as those that it learned from."""

    def explain(self, scan: Line) -> list[Figure]:
        """Its filters, its layers' activations on `scan`, and a saliency map."""


@runtime_checkable
class Stitched(Protocol):
    """A recogniser that mixes two tasks, with the share `alpha` of its own."""

    @property
    def alpha(self) -> float: ...

    def classes_at(self, scans: Sequence[Line], alphas: np.ndarray) -> np.ndarray:
        """The classes that it would give with each of `alphas`: (alphas, scans)."""


class Learner(Protocol):
    """A method, made ready for one set of `Examples`. Work that folds share is done by now.

    It may have `notes`: sentences on a method that ran in place of the one that was asked for.
    """

    def fit(self, rows: np.ndarray, seed: int, watch: Watch) -> Recogniser:
        """Learn from the labels of `rows` alone."""
