import numpy as np
import pytest
from scipy.optimize import approx_fprime

from ml.learning import marquardt


@pytest.mark.parametrize(("inputs", "units", "outputs"), [(2, 15, 2), (11, 5, 4)])
def test_the_networks_slopes_match_finite_differences(inputs, units, outputs):
    rng = np.random.default_rng(0)
    x, y = rng.random((4, inputs)), rng.random((4, outputs))
    weights = rng.normal(size=marquardt.weight_count(inputs, units, outputs))
    hidden = marquardt.run(weights, x, units)[1]
    slopes = approx_fprime(weights, lambda w: marquardt.run(w, x, units)[0].ravel(), 1e-7)
    assert marquardt._jacobian(weights, x, hidden) == pytest.approx(slopes, abs=1e-5)
    slow = approx_fprime(weights, lambda w: marquardt.loss_and_gradient(w, x, y, units)[0], 1e-7)
    assert marquardt.loss_and_gradient(weights, x, y, units)[1] == pytest.approx(slow, abs=1e-5)
