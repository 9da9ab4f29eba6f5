from pathlib import Path

from benchmarks.speed.cases import CASES
from ml.core.catalogue import operations
from ml.core.items import Item


def test_every_operation_has_a_case_with_valid_settings():
    own = {
        n: op for n, op in operations().items() if not op.function.__module__.startswith("tests")
    }
    assert set(CASES) == set(own)
    for name, case in CASES.items():
        counted = {case.counted_by: 10 * case.count} if case.counted_by else {}
        model = {"model": Item.from_path(Path(__file__))} if case.trained_by else {}
        own[name].validate({**case.params, **counted, **model})
        assert bool(case.make) == bool(own[name].reads)
