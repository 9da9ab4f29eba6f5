import pytest

from ml.core.catalogue import find_operation
from ml.core.context import Context
from ml.core.runner import execute
from ml.crops.example import generate
from ml.formats.inputs import gather


@pytest.fixture(scope="session")
def photos_in(tmp_path_factory):
    return lambda folder: gather([folder], ["image"], tmp_path_factory.mktemp("scratch"))[0]


@pytest.fixture(scope="session")
def season(tmp_path_factory, photos_in):
    folder = tmp_path_factory.mktemp("season")
    generate(folder)
    return photos_in(folder)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Run `crops.NAME`, and return its result with its folder under "out"."""

    def run(name, items, context=None, **values):
        operation, out = find_operation(f"crops.{name}"), tmp_path_factory.mktemp(name)
        context = Context(out, **(context or {}))
        return execute(operation, items, operation.validate(values), context) | {"out": out}

    return run
