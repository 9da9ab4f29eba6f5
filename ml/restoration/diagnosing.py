"""restoration.diagnose: a table of what is wrong with each picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ml.core.context import Context
from ml.core.items import Item
from ml.core.result import Cell, Figure, Gallery, Metric, Result, Table
from ml.formats.images import read_image
from ml.learning import GALLERY_PICTURES
from ml.restoration.diagnosis import NONE, Diagnosis
from ml.restoration.planning import Request, plan
from ml.restoration.steps import recounted

COLUMNS = ("file", "kind", "detail", "strength", "unit", "found", "remedy")


def diagnose_all(inputs: Sequence[Item], context: Context) -> Result:
    found: dict[str, Diagnosis] = {}
    rows, mendable = [], 0
    for done, item in enumerate(inputs):
        context.progress(done / len(inputs), item.name)
        each = plan(read_image(item), Request())
        rows.append(_row(item.name, each))
        mendable += bool(each.steps) and each.kind != NONE
        found[item.name] = replace(each, steps=[])  # which may hold a whole picture
    damaged = {name: each for name, each in found.items() if each.kind != NONE}
    shown = [(name, each.sentence) for name, each in damaged.items()][:GALLERY_PICTURES]
    return Result(
        _summary(found, len(damaged), mendable),
        metrics={
            "damaged": Metric(len(damaged), "Pictures with damage", better="lower"),
            "mendable": Metric(mendable, "Of those, restorable"),
        },
        figures=[tally("Main damage", [each.title for each in found.values()])],
        galleries=[Gallery("Damaged pictures", shown)] if shown else [],
        tables=[Table("diagnosis", "Diagnosis", COLUMNS, rows)],
    )


def tally(title: str, kinds: Sequence[str]) -> Figure:
    """How many pictures are of each kind, on an axis of whole numbers."""
    names, numbers = zip(*Counter(kinds).most_common(), strict=True)
    axis = {"title": {"text": "Pictures"}, "dtick": 1 if numbers[0] < 6 else None}
    return Figure(title, [{"type": "bar", "x": names, "y": numbers}], {"yaxis": axis})


def _row(name: str, found: Diagnosis) -> list[Cell]:
    strength = None if found.kind == NONE else round(found.strength, 4)
    remedy = recounted(found.steps)
    return [name, found.kind, found.detail, strength, found.unit, found.sentence, remedy]


def _summary(found: dict[str, Diagnosis], damaged: int, mendable: int) -> str:
    if len(found) == 1:
        return "".join(f"{name}: {each.sentence}" for name, each in found.items())
    if not damaged:
        return f"None of the {len(found)} pictures shows noise or blur."
    return (
        f"Found noise or blur in {damaged} of {len(found)} pictures. "
        f"Restoring would improve {mendable} of them."
    )
