"""A study's example: a generated dataset and a first run on it."""

import tempfile
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings

from ml.core.catalogue import studies
from ml.core.operation import Example
from webapp.accounts import access
from webapp.accounts.models import Project, Role
from webapp.accounts.projects import create_project
from webapp.datasets import intake, labelling
from webapp.datasets.models import Dataset
from webapp.exclusion import one_at_a_time
from webapp.experiments import queue
from webapp.experiments.models import Run
from webapp.experiments.slots import expected
from webapp.jobs.preview import preview
from webapp.language.speech import in_any_language, said

PROJECT_NAME = "Examples"


def examples() -> dict[str, Example]:
    return {name: study.example for name, study in studies().items() if study.example}


def run_example(user: Any, study: str, project: Project | None = None) -> Run:
    """Without a project, it goes into the user's own one for examples."""
    example = examples()[study]
    expected.send(None, operation=example.operation)
    with one_at_a_time("examples"):
        dataset = _dataset(user, study, project)
    return queue.submit(user, example.operation, example.params, dataset=dataset)


def examples_project(user: Any) -> Project:
    named = access.readable(Project, user).filter(name__in=in_any_language(PROJECT_NAME))
    own = next((one for one in named if access.may(one, Role.OWNER)), None)
    return own or create_project(user, said(PROJECT_NAME))


def _dataset(user: Any, study: str, project: Project | None) -> Dataset:
    example = examples()[study]
    project = project or examples_project(user)
    made = Dataset.objects.filter(project=project, synthetic=True)
    dataset = made.filter(name__in=in_any_language(example.title)).first()
    if dataset is None:
        dataset = Dataset.objects.create(project=project, name=said(example.title), synthetic=True)
        try:
            preview.call(_fill, dataset.pk, study)
        except Exception:
            dataset.delete()
            raise
    return dataset


def _fill(dataset_id: UUID, study: str) -> None:
    dataset = Dataset.objects.get(pk=dataset_id)
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as name:
        folder = Path(name)
        examples()[study].generate(folder)
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            intake.add_file(dataset, path.relative_to(folder).as_posix(), path, folder)
    while not dataset.is_ready():  # the worker may be labelling an earlier revision
        dataset.refresh_from_db()
        labelling.label(dataset)
