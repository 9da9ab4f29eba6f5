"""The grid's equations along one axis, solved as a ladder network from a metal wall.

From node j - 1 to node j the field gains `stretch[2j - 1]` times its slope, and then the slope
gains `stretch[2j] × (material[j] + across)` times the field. `stretch` is 1 outside the PML, and
`across` is the other axis's term, one for each wavenumber. Kernels loop innermost over those.
"""

import numba
import numpy as np

_kernel = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "nsz"}
)
_STRIDE = 8  # equal rungs that are climbed without leaving the registers


@_kernel
def _inverse(z: complex) -> complex:
    scale = 1 / (z.real * z.real + z.imag * z.imag)
    return complex(z.real * scale, -z.imag * scale)


@_kernel
def _at_wall(wavenumbers: int) -> np.ndarray:
    """The state: the field and its slope, with real and imaginary parts apart."""
    state = np.zeros((4, wavenumbers))
    state[2] = 1
    return state


@_kernel
def _climb(
    state: np.ndarray, series: complex, shunt: complex, material: complex, across: np.ndarray
) -> None:
    field_re, field_im, slope_re, slope_im = state[0], state[1], state[2], state[3]
    for k in range(len(across)):
        slope = complex(slope_re[k], slope_im[k])
        field = complex(field_re[k], field_im[k]) + series * slope
        slope += shunt * complex(material.real + across[k], material.imag) * field
        field_re[k], field_im[k] = field.real, field.imag
        slope_re[k], slope_im[k] = slope.real, slope.imag


@_kernel
def _stride(state: np.ndarray, material: complex, across: np.ndarray) -> None:
    field_re, field_im, slope_re, slope_im = state[0], state[1], state[2], state[3]
    for k in range(len(across)):
        field, slope = complex(field_re[k], field_im[k]), complex(slope_re[k], slope_im[k])
        for _ in range(_STRIDE):
            field += slope
            slope += complex(material.real + across[k], material.imag) * field
        field_re[k], field_im[k] = field.real, field.imag
        slope_re[k], slope_im[k] = slope.real, slope.imag


@_kernel
def _rescale(state: np.ndarray, ratio: np.ndarray) -> None:
    """Divide `state` and `ratio` by the field."""
    field_re, field_im, slope_re, slope_im = state[0], state[1], state[2], state[3]
    for k in range(len(ratio)):
        scale = _inverse(complex(field_re[k], field_im[k]))
        slope = complex(slope_re[k], slope_im[k]) * scale
        ratio[k] *= scale
        field_re[k], field_im[k], slope_re[k], slope_im[k] = 1, 0, slope.real, slope.imag


@_kernel
def _sweep(
    stretch: np.ndarray,
    material: np.ndarray,
    across: np.ndarray,
    rows: np.ndarray,
    slopes: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """At each of `rows`, note the slope and the field at the one before, both over the field."""
    state, j, growth = _at_wall(len(across)), 0, 0
    for found, row in enumerate(rows):
        ratios[found] = 1
        while j < row:
            even = j + _STRIDE <= row and stretch[2 * j + 1] == 1
            for ahead in range(j + 2, j + _STRIDE + 1):
                even = even and material[ahead] == material[j + 1]
            if even:
                _stride(state, material[j + 1], across)
                j += _STRIDE
            else:
                j += 1
                _climb(state, stretch[2 * j - 1], stretch[2 * j], material[j], across)
            growth += 1
            if j == row or growth == 8:  # well before the field's square can overflow
                _rescale(state, ratios[found])
                growth = 0
        for k in range(len(across)):
            slopes[found, k] = complex(state[2, k], state[3, k])


@_kernel
def solve_rows(
    stretch: np.ndarray, material: np.ndarray, across: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(frequencies, rows, k) twice: the field in each of `rows` from a unit source there, and the
    field in the one below over that. `rows` ascend, and lie outside the PML."""
    # In one block, which malloc keeps for the next call. Apart, each call faults in fresh pages.
    block = np.empty((2 * len(material) + 2, len(rows), len(across)), np.complex128)
    own, down, above, unused = (
        block[: len(material)],
        block[len(material) : -2],
        block[-2],
        block[-1],
    )
    flipped = material.shape[1] - 1 - rows[::-1]
    for f in range(len(material)):
        _sweep(stretch[f], material[f], across, rows, own[f], down[f])
        _sweep(stretch[f, ::-1].copy(), material[f, ::-1].copy(), across, flipped, above, unused)
        for row, j in enumerate(rows):
            below, over, term = own[f, row], above[len(rows) - 1 - row], material[f, j]
            for k in range(len(across)):  # both sweeps have counted the row's own term
                below[k] = _inverse(below[k] + over[k] - term - across[k])
    return own, down


@_kernel
def wall_echoes(stretch: np.ndarray, across: np.ndarray, step: np.ndarray) -> np.ndarray:
    """(frequencies, k): the PML's reflection of a wave that gains the factor `step` in a cell."""
    echoes = np.empty((len(stretch), len(across)), np.complex128)
    for f in range(len(stretch)):
        state = _at_wall(len(across))
        for i in range(0, stretch.shape[1], 2):
            _climb(state, stretch[f, i], stretch[f, i + 1], 0j, across)
        for k in range(len(across)):
            edge = complex(state[0, k], state[1, k])
            inside = edge + complex(state[2, k], state[3, k])
            echoes[f, k] = (edge * _inverse(step[k]) - inside) * _inverse(inside - edge * step[k])
    return echoes


@_kernel
def echo_sums(first: np.ndarray, crossing: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(frequencies, 2, k): the weighted sums of the even and of the odd orders of echo.

    Order 0 is 1 and order 1 is `first`. Each further order gains the factor `crossing`.
    """
    sums = np.zeros((len(first), 2, first.shape[1]), np.complex128)
    for f in range(len(first)):
        sums[f, 0] = weights[0]
        wave = first[f].copy()
        for order in range(1, len(weights)):
            total, weight, gain = sums[f, order % 2], weights[order], crossing[f]
            for k in range(len(wave)):
                total[k] += weight[k] * wave[k]
                wave[k] *= gain[k]
    return sums
