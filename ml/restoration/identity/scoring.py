"""The score of a run's answers, in which "not in the library" is one more class."""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from ml.core.result import Metric, Scored, ScoredRow
from ml.learning.scores import accuracy_interval
from ml.restoration.identity.stored import STRANGER


def scored_row(file: str, key: str, group: str, fold: int, truth: str, answer: str) -> ScoredRow:
    return ScoredRow(file, key, group, fold, truth, answer, float(truth != answer))


def share_right(rows: Sequence[ScoredRow], title: str) -> Metric:
    """Copies of one picture, which are a group, are not independent tests."""
    right = np.array([not row.loss for row in rows])
    interval = accuracy_interval(right, np.array([row.group for row in rows]))
    return Metric(float(right.mean()), title, "share", "higher", interval)


def identity_metrics(rows: Sequence[ScoredRow]) -> dict[str, Metric]:
    parts = {
        "accuracy": ("Accuracy", rows),
        "known_named": ("Known pictures named", [r for r in rows if r.truth != STRANGER]),
        "strangers_rejected": ("Strangers rejected", [r for r in rows if r.truth == STRANGER]),
    }
    return {name: share_right(part, title) for name, (title, part) in parts.items() if part}


def scored(rows: Sequence[ScoredRow]) -> Scored:
    """Runs are comparable if they had the same tests, whatever they answered."""
    tests = sorted((row.key, row.fold, row.truth == STRANGER) for row in rows)
    return Scored(hashlib.sha256(json.dumps(tests).encode()).hexdigest()[:16], rows)
