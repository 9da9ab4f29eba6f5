"""Which operations a dataset's page offers first."""

from collections.abc import Set
from typing import NamedTuple

from ml.core.catalogue import operations
from ml.core.operation import Operation
from webapp.datasets.models import Dataset

BUTTONS = 3
SEASON_DAYS = 10  # pictures from as many days are taken for a field camera's


class Actions(NamedTuple):
    buttons: list[Operation]
    more: list[Operation]
    main: Operation | None  # None where nothing tells which study the files are for


def actions_for(dataset: Dataset, kinds: Set[str], labelled: bool) -> Actions:
    """For a dataset with files of these `kinds`. Labels call for training."""
    project = dataset.project
    applicable = set(project.models.values_list("applied_by", flat=True))
    latest = dataset.runs.order_by("number").last() or project.runs.order_by("number").last()
    last_study = latest.operation.partition(".")[0] if latest else None
    days = dataset.items.filter(kind="image").exclude(time=None).dates("time", "day")
    if not dataset.runs.exists() and days.count() >= SEASON_DAYS:
        last_study = "crops"

    def is_possible(operation: Operation) -> bool:
        needs_model = any(p.kind == "model" and p.required for p in operation.parameters)
        return (labelled or not learns(operation)) and (
            operation.name in applicable or not needs_model
        )

    def rank(operation: Operation) -> tuple[bool | int, ...]:
        familiar = operation.study == last_study
        return (
            not is_possible(operation),
            not (familiar and kinds == {"image"} and operation.reads[0] == "image"),
            operation.reads[0] not in kinds and not familiar,
            not learns(operation),
            operation.name not in applicable,
            learns(operation) and not familiar,
            len(operation.reads),
        )

    ranked = sorted((op for op in operations().values() if kinds & set(op.reads)), key=rank)
    # A picture may be a photo or a radargram, so every study that could learn from it is offered.
    unsure = kinds == {"image"} and not any(op.study == last_study for op in ranked)
    offered = [op for op in ranked if is_possible(op)]
    if unsure and labelled:
        offered.sort(key=lambda operation: not learns(operation))
    buttons = offered[:BUTTONS]
    main = None if unsure else next(iter(buttons), None)
    return Actions(buttons, [op for op in ranked if op not in buttons], main)


def learns(operation: Operation) -> bool:
    return "label" in operation.params_of_kind("column") and not operation.params_of_kind("model")
