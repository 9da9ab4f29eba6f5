"""What people add to runs afterwards: tags, a note, and the experiment that they belong to."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.http import Http404

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.text import fold, tidy
from webapp.accounts import access
from webapp.accounts.models import Role
from webapp.experiments.models import Experiment, Run
from webapp.rest import save_changes


def clean_tags(typed: Iterable[str]) -> list[str]:
    """Split at commas. Of two that differ only in case, the first stays."""
    tags: dict[str, str] = {}
    for tag in filter(None, (tidy(part) for text in typed for part in text.split(","))):
        if len(tag) > limits.TAG_CHARS:
            raise InputError(f"A tag has at most {limits.TAG_CHARS} characters.", "tags")
        tags.setdefault(fold(tag), tag)
    if len(tags) > limits.RUN_TAGS:
        raise InputError(f"A run has at most {limits.RUN_TAGS} tags.", "tags")
    return list(tags.values())


def _experiment_called(name: str, project_id: UUID) -> Experiment:
    return Experiment.objects.get_or_create(project_id=project_id, name=name)[0]


@transaction.atomic
def change(run: Run, changes: dict[str, Any]) -> None:
    """Set those of `tags`, `note`, and `experiment` or `experiment_name` that are given."""
    if "tags" in changes:
        changes["tags"] = clean_tags(changes["tags"])
    if name := changes.pop("experiment_name", None):
        changes["experiment"] = _experiment_called(name, run.project_id)
    if "experiment" in changes and changes["experiment"].project_id != run.project_id:
        raise InputError(f"{run} can move only within its own project.", "experiment")
    save_changes(run, changes)


@transaction.atomic
def organise(user: Any, runs: Sequence[UUID], experiment: str, tags: Sequence[str]) -> None:
    """Move these runs to the experiment of that name in their project, and add these tags."""
    if not experiment and not clean_tags(tags):
        raise InputError("Name an experiment to move the runs to, or a tag to add.", "experiment")
    rows = list(
        access.readable(Run, user).filter(pk__in=runs).only("project", "experiment", "tags")
    )
    if len(rows) < len(set(runs)):
        raise Http404("Not all of these runs are in your projects.")
    homes = {}
    for run in rows:
        access.require(run, Role.EDITOR)
        run.tags = clean_tags([*run.tags, *tags])
        if experiment:
            if run.project_id not in homes:
                homes[run.project_id] = _experiment_called(experiment, run.project_id)
            run.experiment = homes[run.project_id]
    Run.objects.bulk_update(rows, ["experiment", "tags"], batch_size=100)
