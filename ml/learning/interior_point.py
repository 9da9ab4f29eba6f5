"""The compiled solver of `svm.fit`. Apart, because numba is slow to import.

With C = 10,000 and overlapping classes, libsvm's pairwise steps run into the millions. An
interior-point method (Mehrotra's predictor and corrector) needs a few dozen however they overlap.
"""

import numba
import numpy as np

RIDGE = 1e-7  # the SVM-KM toolbox's λ, which keeps the matrix positive definite
GAP = 1e-9
MOST_STEPS = 100


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _solve(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """x, such that L Lᵀ x = `right`."""
    x = right.copy()
    for i in range(len(x)):
        x[i] /= lower[i, i]
        for j in range(i + 1, len(x)):
            x[j] -= lower[j, i] * x[i]
    for i in range(len(x) - 1, -1, -1):
        total = x[i]
        for j in range(i + 1, len(x)):
            total -= lower[j, i] * x[j]
        x[i] = total / lower[i, i]
    return x


@numba.njit(cache=True, nogil=True, error_model="numpy")
def maximise_margin(q: np.ndarray, y: np.ndarray, c: float) -> tuple[np.ndarray, float]:
    """Minimise ½ αᵀQα − Σα with yᵀα = 0 and 0 ≤ α ≤ c. Returns α, (n,), and the intercept.

    `y` is (n,) of ±1, and `q` is the kernel matrix times yyᵀ, (n, n).
    """
    n = len(y)
    # The distances from both bounds, α and then c − α, and the bounds' multipliers.
    room, price = np.empty(2 * n), np.ones(2 * n)
    for i in range(n):
        room[i], room[n + i] = 0.1 * c, 0.9 * c
    d_room, d_price = np.zeros(2 * n), np.zeros(2 * n)
    intercept = d_intercept = length = 0.0
    for _ in range(MOST_STEPS):
        alpha, gap = room[:n], room @ price / (2 * n)
        residual, system = q @ alpha, q.copy()
        for i in range(n):
            residual[i] += RIDGE * alpha[i] - 1 + intercept * y[i] - price[i] + price[n + i]
            system[i, i] += RIDGE + price[i] / room[i] + price[n + i] / room[n + i]
        if gap < GAP and np.abs(residual).max() < 1e-5:
            break
        lower = np.linalg.cholesky(system)
        along_y = _solve(lower, y)

        wanted = -room * price
        for corrector in (False, True):
            if corrector:
                reached = (room + length * d_room) @ (price + length * d_price) / (2 * n)
                wanted += gap * (reached / gap) ** 3 - length * d_room * d_price
            free = _solve(lower, wanted[:n] / room[:n] - wanted[n:] / room[n:] - residual)
            d_intercept = (y @ free + y @ alpha) / (y @ along_y)
            for i in range(n):
                d_room[i] = free[i] - d_intercept * along_y[i]
                d_room[n + i] = -d_room[i]
            steepest = 1.0
            for i in range(2 * n):
                d_price[i] = (wanted[i] - price[i] * d_room[i]) / room[i]
                steepest = max(steepest, -d_room[i] / room[i], -d_price[i] / price[i])
            length = 0.99 / steepest  # stay inside the bounds
        room += length * d_room
        price += length * d_price
        intercept += length * d_intercept
    return room[:n], intercept
