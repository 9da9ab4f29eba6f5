"""Cholesky's factorisation of complex symmetric matrices, with one in each lane of a vector.

It needs no pivoting here: each leading block is the system of a part of the object, which has no
resonance at a damped frequency.
"""

from typing import Any

import numba
import numpy as np

from ml.radar.simulation.simd import LANES, load, store

_inline = numba.njit(inline="always")


@_inline
def _get(entries: np.ndarray, at: int) -> Any:
    return load(entries, 2 * at), load(entries, 2 * at + 1)


@_inline
def _put(entries: np.ndarray, at: int, value: Any) -> None:
    store(entries, 2 * at, value[0])
    store(entries, 2 * at + 1, value[1])


@_inline
def _minus_product(total: Any, a: Any, b: Any) -> Any:
    return total[0] - a[0] * b[0] + a[1] * b[1], total[1] - a[0] * b[1] - a[1] * b[0]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def factorise(entries: np.ndarray, size: int, extra: int) -> None:
    """Turn A = L Lᵀ into L with its diagonal inverted, and each extra row b into L⁻¹ b.

    `entries` is float32, (entries, real and imaginary, LANES). It holds the lower triangle of A
    row by row, and then `extra` rows of length `size`.
    """
    rows = size + extra
    start = np.zeros(rows, np.int64)
    for i in range(1, rows):
        start[i] = start[i - 1] + min(i, size)
    for first in range(0, rows, 4):  # four rows share each load of row j
        last = min(first + 3, rows - 1)
        for j in range(min(last + 1, size)):
            # A row that is finished, or past the end, repeats its neighbour's work.
            a, b = start[max(first, j)], start[min(max(first + 1, j), last)]
            c, d = start[min(max(first + 2, j), last)], start[last]
            sum_a, sum_b = _get(entries, a + j), _get(entries, b + j)
            sum_c, sum_d = _get(entries, c + j), _get(entries, d + j)
            pivot_row = start[j]
            for k in range(j):
                shared = _get(entries, pivot_row + k)
                sum_a = _minus_product(sum_a, _get(entries, a + k), shared)
                sum_b = _minus_product(sum_b, _get(entries, b + k), shared)
                sum_c = _minus_product(sum_c, _get(entries, c + k), shared)
                sum_d = _minus_product(sum_d, _get(entries, d + k), shared)
            _put(entries, a + j, sum_a)
            _put(entries, b + j, sum_b)
            _put(entries, c + j, sum_c)
            _put(entries, d + j, sum_d)
            if j >= first:
                _inverse_root(entries[pivot_row + j])
            scale_re, scale_im = _get(entries, pivot_row + j)
            for i in range(max(first, j + 1), last + 1):
                re, im = _get(entries, start[i] + j)
                scaled = re * scale_re - im * scale_im, re * scale_im + im * scale_re
                _put(entries, start[i] + j, scaled)


@_inline
def _inverse_root(entry: np.ndarray) -> None:
    for lane in range(LANES):
        root = 1 / np.sqrt(complex(np.float64(entry[0, lane]), np.float64(entry[1, lane])))
        entry[0, lane], entry[1, lane] = root.real, root.imag
