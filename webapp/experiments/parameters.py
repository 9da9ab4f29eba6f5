"""An operation's parameters on the web: as form fields, in the schema, and pinned in a run."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.http import Http404

from ml.core.catalogue import operations
from ml.core.errors import InputError
from ml.core.operation import Operation, Parameter
from ml.formats.labels import column_values
from webapp import store
from webapp.accounts import access
from webapp.datasets import labelling
from webapp.datasets.models import Dataset
from webapp.experiments.models import TrainedModel


def pin(
    operation: Operation, values: Mapping[str, Any], user: Any, project_id: UUID
) -> tuple[dict[str, Any], dict[str, TrainedModel]]:
    """Every parameter's checked value as JSON, and the models that some of them name by id."""
    models = {
        name: _model(name, values[name], operation, user, project_id)
        for name in operation.params_of_kind("model")
        if name in values
    }
    files = {name: store.stored_item(model.name, model.sha256) for name, model in models.items()}
    params = operation.validate({**values, **files}).model_dump(mode="json", exclude=set(files))
    return params | {name: str(model.id) for name, model in models.items()}, models


def _model(name: str, pk: Any, operation: Operation, user: Any, project_id: UUID) -> TrainedModel:
    try:
        model = access.fetch(TrainedModel, user, pk)
    except Http404 as error:
        raise InputError(f"{name}: give the id of one of the project's models.", name) from error
    # Otherwise this project's members could use, by running again, a model that is not theirs.
    if model.project_id != project_id:
        raise InputError(f"{model.name} is in another project. Upload it to this one.", name)
    if model.applied_by != operation.name:
        raise InputError(f"{model.name} is a model for {model.applied_by}.", name)
    return model


def check_columns(operation: Operation, params: dict[str, Any], inputs: list[dict]) -> None:
    """Refuse a misspelt column now, not after a wait in the queue."""
    items = [store.stored_item(**entry) for entry in inputs]
    for name in operation.params_of_kind("column"):
        if params[name]:
            column_values(items, params[name], name)


def form_fields(
    operation: Operation, dataset: Dataset, values: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """One field for each parameter, for `runs/field.html`. pydantic alone validates them."""
    return [
        {
            "parameter": parameter,
            "value": _as_typed(values.get(parameter.name, parameter.default)),
            "choices": _choices(parameter, operation, dataset),
        }
        for parameter in operation.parameters
    ]


def _as_typed(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _choices(parameter: Parameter, operation: Operation, dataset: Dataset) -> list[tuple[str, str]]:
    if parameter.kind == "model":
        models = TrainedModel.objects.filter(project=dataset.project_id, applied_by=operation.name)
        return [(str(model.id), model.name) for model in models.order_by("-created")]
    options = [True, False] if parameter.kind == "boolean" else parameter.choices
    if parameter.kind == "column":
        options = labelling.column_names(dataset)
    unset = [("", "(not set)")] if options and parameter.default in ("", None) else []
    return [*unset, *((_as_typed(option), _as_typed(option)) for option in options)]


def document_parameters(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    """Put each operation's parameters into the OpenAPI schema."""
    schemas = result["components"]["schemas"]
    schemas |= {name: op.schema | {"title": name} for name, op in operations().items()}
    schemas["SubmissionRequest"]["properties"]["operation"]["enum"] = list(operations())
    schemas["SubmissionRequest"]["properties"]["params"] = {
        "description": "The parameters of the chosen operation. Give a model by its id.",
        "anyOf": [{"$ref": f"#/components/schemas/{name}"} for name in operations()],
    }
    return result
