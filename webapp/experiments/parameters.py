"""An operation's parameters on the web: as form fields, in the schema, and pinned in a run."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404

from ml.core.catalogue import operations, studies
from ml.core.errors import InputError
from ml.core.operation import Operation, Parameter
from ml.formats.kinds import kind_of
from ml.formats.labels import column_key, column_values
from webapp import store
from webapp.accounts import access
from webapp.crops.models import Drawing
from webapp.datasets import columns
from webapp.datasets.models import Dataset, Item
from webapp.experiments.models import TrainedModel
from webapp.language.speech import is_english, localised, said, term

OFFERED_FILES = 500


def pin(
    operation: Operation, values: Mapping[str, Any], user: Any, project_id: UUID
) -> tuple[dict[str, Any], dict[str, Any], bool]:
    """Each parameter's checked value, the files that some name by id, and if any is synthetic."""
    rows = {
        parameter.name: _named(parameter, values[parameter.name], operation, user, project_id)
        for parameter in operation.parameters
        if parameter.kind in ("model", "file") and values.get(parameter.name) is not None
    }
    pinned = {name: row.pinned() for name, row in rows.items()}
    params = unpin(operation, values, pinned).model_dump(mode="json", exclude=set(pinned))
    synthetic = any(isinstance(row, TrainedModel) and row.synthetic for row in rows.values())
    return params | {name: str(row.id) for name, row in rows.items()}, pinned, synthetic


def unpin(operation: Operation, values: Mapping[str, Any], files: dict[str, Any]) -> Any:
    """The parameters as the operation takes them."""
    stored = {name: store.stored_item(**file) for name, file in files.items()}
    return operation.validate({**values, **stored})


def _usable(parameter: Parameter, operation: Operation, project_id: UUID) -> QuerySet[Any]:
    """Only the project's own: its members could otherwise use another's, by running again."""
    if parameter.kind == "model":
        applied_by = parameter.reads or operation.name
        return TrainedModel.objects.filter(project=project_id, applied_by=applied_by)
    return Item.objects.filter(dataset__project=project_id, kind__in=parameter.reads.split())


def _named(
    parameter: Parameter, pk: Any, operation: Operation, user: Any, project_id: UUID
) -> Item | TrainedModel:
    usable = _usable(parameter, operation, project_id)
    what = f"model for {operation.name}" if parameter.kind == "model" else f"{parameter.reads} file"
    try:
        row = access.fetch(usable.model, user, pk)
    except Http404 as error:
        raise InputError(f"{parameter.name}: give the id of a {what}.", parameter.name) from error
    if not usable.filter(pk=row.pk).exists():
        raise InputError(f"{row.name} is in another project, or is no {what}.", parameter.name)
    return row


def check_columns(operation: Operation, params: dict[str, Any], inputs: list[dict]) -> None:
    """Refuse a misspelt column now, not after a wait in the queue."""
    items = [store.stored_item(**entry) for entry in inputs]
    if all(kind_of(item.name) == "table" for item in items):
        return  # their columns lie within them, and the operation checks those
    for name in operation.params_of_kind("column"):
        if params[name]:
            column_values(items, params[name], name)


def usual_label(operation: Operation, dataset: Dataset) -> str:
    """The column that the operation would take if none were named."""
    preferred = studies()[operation.study].label_columns
    present = columns.column_names(dataset) if preferred else []
    usual = dataset.default_label or columns.last_edited(dataset)
    return next((name for name in preferred if name in present), usual)


def has(operation: Operation, name: str) -> bool:
    return any(parameter.name == name for parameter in operation.parameters)


def with_date_order(
    operation: Operation, dataset: Dataset, values: Mapping[str, Any]
) -> Mapping[str, Any]:
    """The dataset's answer about day and month stands in for "auto"."""
    unanswered = has(operation, "date_order") and values.get("date_order", "auto") == "auto"
    return (
        {**values, "date_order": dataset.date_order}
        if unanswered and dataset.date_order
        else values
    )


def stage_orders(operation: Operation, dataset: Dataset) -> dict[str, str]:
    """For each column of stages, the operation's `order` as it is typed."""
    orders = (
        columns.stage_orders(dataset) if has(operation, "order") and has(operation, "label") else {}
    )
    return {
        column: ("; " if "," in "".join(stages) else ", ").join(stages)
        for column, stages in orders.items()
        if len(stages) > 1
    }


def form_fields(
    operation: Operation, project_id: UUID, dataset: Dataset | None, values: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """One field for each parameter, for `runs/field.html`. pydantic alone validates them."""
    fields = []
    for parameter in operation.parameters:
        value = _as_typed(values.get(parameter.name, parameter.default))
        value = column_key(value) if parameter.kind == "column" else value
        choices = _choices(parameter, operation, project_id, dataset)
        if value and choices and value not in dict(choices):  # never swap it for another unasked
            choices.append((value, said(f"{value} (no longer there)")))
        fields.append(_field(parameter, value, choices))
    return fields


def plain_field(parameter: Parameter) -> dict[str, Any]:
    """A field with its default, for a form that does not know the project or the dataset yet."""
    return _field(parameter, _as_typed(parameter.default), _declared_choices(parameter))


def _field(parameter: Parameter, value: str, choices: list[tuple[str, str]]) -> dict[str, Any]:
    """A browser's number field follows the browser's language, and may drop a decimal comma."""
    as_text = parameter.kind == "number" and not choices and not is_english()
    shown = localised(value) if as_text and "," not in value else value
    return {"parameter": parameter, "value": shown, "choices": choices, "decimal": as_text}


def _declared_choices(parameter: Parameter) -> list[tuple[str, str]]:
    """A translated choice keeps its key in sight, since the help and the results use that."""
    keys = map(_as_typed, [True, False] if parameter.kind == "boolean" else parameter.choices)
    named = ((key, term(key, "choice")) for key in keys)
    is_plain = parameter.kind == "boolean"
    return [(key, name if is_plain or name == key else f"{name} ({key})") for key, name in named]


def _as_typed(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _choices(
    parameter: Parameter, operation: Operation, project_id: UUID, dataset: Dataset | None
) -> list[tuple[str, str]]:
    choices = _declared_choices(parameter)
    if parameter.kind == "column" and dataset:
        names = {*columns.column_names(dataset), *columns.table_column_names(dataset)}
        choices = [(name, name) for name in sorted(names)]
    if parameter.kind in ("model", "file"):
        rows = _usable(parameter, operation, project_id).order_by("-created")
        choices = [(str(row.id), row.name) for row in rows[:OFFERED_FILES]]
    optional = not parameter.required and parameter.default in ("", None)
    drawn = dataset and parameter.name in Drawing.of(dataset).taken_by(operation)
    unset = said("Those drawn for the dataset" if drawn else "(not set)")
    return [("", unset), *choices] if optional and (choices or parameter.reads) else choices


def document_parameters(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    """Put each operation's parameters into the OpenAPI schema."""
    schemas = result["components"]["schemas"]
    schemas |= {name: op.schema | {"title": name} for name, op in operations().items()}
    schemas["SubmissionRequest"]["properties"]["operation"]["enum"] = list(operations())
    schemas["SubmissionRequest"]["properties"]["params"] = {
        "description": "The parameters of the chosen operation. Give a model or a file by its id.",
        "anyOf": [{"$ref": f"#/components/schemas/{name}"} for name in operations()],
    }
    return result
