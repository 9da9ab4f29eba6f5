"""Student's t distribution, for a process that does not load SciPy."""

import math
from functools import lru_cache


def two_sided_p(t: float, dof: float) -> float:
    """The chance of a value further from zero than `t`. `dof` need not be whole."""
    x = dof / (dof + t * t)
    if x in (0, 1):
        return x
    if x < (dof + 2) / (dof + 5):  # where the continued fraction converges quickly
        return _incomplete_beta(dof / 2, 0.5, x)
    return 1 - _incomplete_beta(0.5, dof / 2, 1 - x)


@lru_cache(maxsize=256)
def critical_t(p: float, dof: float) -> float:
    """The `t` whose `two_sided_p` is `p`."""
    low, high = 0.0, 2 / p  # beyond the answer even for one degree of freedom
    while high - low > 1e-9 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_p(middle, dof) > p else (low, middle)
    return high


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """The regularized function, from its continued fraction by Lentz's method."""
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, 2000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-14:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)
