import numpy as np
import pytest
import torch
from torch import nn

from ml.learning.loop import arrays_of, device, load_arrays, optimise, seeded

X = torch.tensor(np.random.default_rng(0).standard_normal((64, 2)), dtype=torch.float32)
Y = X @ torch.tensor([[2.0], [-1.0]])


def fitted(seed, steps=200, validation_target=None, dropout=0.0, **options):
    with seeded(seed):
        module = nn.Sequential(nn.Dropout(dropout), nn.Linear(2, 1))
    x, y = X.to(device()), Y.to(device())

    def batch_loss(rng):
        rows = rng.integers(64, size=16)
        return (module(x[rows]) - y[rows]).square().mean()

    if validation_target is not None:
        options["validation_loss"] = lambda: (module(x) - validation_target * y).square().mean()
    optimise(module, batch_loss, steps, seed, rate=0.1, weight_decay=0, **options)
    return module


def weights(module):
    return arrays_of(module)["1.weight"][0].tolist()


def test_it_recovers_planted_weights_and_reports_as_it_goes():
    told = []
    module = fitted(0, validation_target=1, checks=4, watch=lambda *news: told.append(news))
    assert weights(module) == pytest.approx([2, -1], abs=0.01) and not module.training
    assert [share for share, _ in told] == [0, 0.25, 0.5, 0.75, 1]
    assert set(told[0][1]) == {"validation"} and set(told[1][1]) == {"training", "validation"}


def test_a_seed_repeats_itself_and_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    first, again, other = (weights(fitted(seed, 3, dropout=0.5)) for seed in (1, 1, 2))
    assert first == again != other and torch.equal(before, torch.get_rng_state())


def test_training_that_only_harms_validation_keeps_the_first_weights():
    assert weights(fitted(3, validation_target=-5)) == weights(fitted(3, steps=0))


@pytest.mark.parametrize(
    "bias", [None, np.zeros(2, np.float32), np.zeros(1), np.full(1, np.nan, np.float32)]
)
def test_arrays_come_back_whole_or_are_refused(bias):
    module, blank = fitted(0, 1), fitted(1, 0)
    arrays = arrays_of(module, "net.")
    load_arrays(blank, arrays, "net.")
    assert weights(blank) == weights(module)
    with pytest.raises(ValueError, match=r"net\.1\.bias"):
        load_arrays(blank, arrays | {"net.1.bias": bias}, "net.")
