"""Whether crops.train and crops.predict were given photos or tables. The web process loads this."""

from collections.abc import Sequence

from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops.colourtable.kinds import holds_colours
from ml.formats.kinds import kind_of


def _divide(inputs: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """The colour tables, and all else: a table may also be a list of regions."""
    tables = [item for item in inputs if kind_of(item.name) == "table" and holds_colours(item)]
    return tables, [item for item in inputs if item not in tables]


def for_training(inputs: Sequence[Item]) -> tuple[bool, list[Item]]:
    """Whether to learn from tables, and the inputs to use. Photos come first."""
    tables, rest = _divide(inputs)
    photos = any(kind_of(item.name) == "image" for item in rest)
    return (True, tables) if tables and not photos else (False, rest)


def is_for_tables(model: Item) -> bool:
    from ml.core.modelfile import read_model

    return read_model(model).settings.get("method") == "colours"


def for_prediction(inputs: Sequence[Item], model: Item) -> tuple[bool, list[Item]]:
    """Whether the model is one for tables, and the inputs to use."""
    tables, rest = _divide(inputs)
    wants_tables = is_for_tables(model)
    if wants_tables and not tables:
        raise InputError(
            f"{model.name} learned from a table of dated colours, so it cannot label "
            f"{inputs[0].name}. Give it a table with a date and gcc, or choose another model.",
            "model",
        )
    if not wants_tables and not rest:
        raise InputError(
            f"{model.name} learned from photos, so it cannot label the table {tables[0].name}. "
            "Choose a model that was trained on a table.",
            "model",
        )
    return wants_tables, tables if wants_tables else rest
