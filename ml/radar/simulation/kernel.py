"""The compiled time loop of the 2-D TMz Yee scheme.

    Hx ← Da Hx − Db ∂Ez/∂y      Hy ← Da Hy + Db ∂Ez/∂x      Ez ← Ca Ez + Cb (∂Hy/∂x − ∂Hx/∂y)

H is kept in units that make every derivative a plain difference, and Db exactly 1 for Hx where
nothing is magnetic. A row of the grid runs along x, in blocks of `LANES` nodes. Arrays are
(row, block, quantity, lane), which puts all that an update needs side by side. The first and last
row and block are never updated.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ml.radar.simulation.simd import (
    FLUSH_DENORMALS,
    LANES,
    load,
    spread,
    store,
    straddle,
    swap_float_mode,
)

EZ, HX, HY = range(FIELDS := 3)
CA, CB, DA_X, DB_X, DA_Y, DB_Y = range(COEFFICIENTS := 6)
FOR_HX, FOR_HY, FOR_EZ_X, FOR_EZ_Y = range(MEMORIES := 4)  # the PML's memory of each derivative
AT_NODE, AT_HALF = range(PLACES := 2)
_LAST_LANE = LANES - 1


class Medium(NamedTuple):
    coefficients: np.ndarray  # (kinds of row, blocks, COEFFICIENTS, LANES)
    row_kinds: np.ndarray  # (rows,); equal rows share coefficients, which then stay in the cache
    plain_rows: np.ndarray  # (rows,), true outside the top and bottom PML where none is magnetic
    plain_db: np.float32  # Db of Hy in those rows
    damping_x: np.ndarray  # (blocks, PLACES, LANES)
    damping_y: np.ndarray  # (rows, PLACES)
    plain_blocks: np.ndarray  # (2,), the start and stop of those outside the left and right PML


class Taps(NamedTuple):
    """Places in the fields that are driven or recorded."""

    rows: np.ndarray  # (taps,)
    offsets: np.ndarray  # (taps,), into the flattened fields
    values: np.ndarray  # (taps, iterations)


_UNCOUNTED: dict[str, Any] = {"_nrt": False}  # counting references to arrays would slow every row
_inlined = njit(inline="always", **_UNCOUNTED)


@_inlined
def _absorbed(difference: Any, damping: Any, memory: np.ndarray, at: int) -> Any:
    """The difference in the PML's stretched coordinate, by the trapezoidal rule.

    `damping` is s / (1 + s), where s = σ dt / 2ε₀.
    """
    past = load(memory, at)
    loss = damping * (difference + past)
    store(memory, at, past - (loss + loss))
    return difference + past - loss


@_inlined
def _update_row(
    fields: np.ndarray, memory: np.ndarray, medium: Medium, row: int, span: Any, plain: bool
) -> None:
    """Take H and then Ez one step on, in the blocks of `span`, given that the row below has."""
    blocks, coefficients = fields.shape[1], medium.coefficients
    up = blocks * FIELDS
    kind = medium.row_kinds[row]
    clear_start, clear_stop = medium.plain_blocks[0], medium.plain_blocks[1]
    plain_db = spread(medium.plain_db)
    damping_node = spread(medium.damping_y[row, AT_NODE])
    damping_half = spread(medium.damping_y[row, AT_HALF])

    ez = load(fields, row * up + span[0] * FIELDS + EZ)
    hy_before = load(fields, row * up + (span[0] - 1) * FIELDS + HY)
    for block in range(span[0], span[1]):
        f = (row * blocks + block) * FIELDS
        m = (row * blocks + block) * MEMORIES
        c = (kind * blocks + block) * COEFFICIENTS
        at_side = not clear_start <= block < clear_stop

        ez_after = load(fields, f + FIELDS + EZ)
        dez_x = straddle(ez, ez_after, 1) - ez
        dez_y = load(fields, f + up + EZ) - ez
        if at_side:
            damping = load(medium.damping_x, block * PLACES + AT_HALF)
            dez_x = _absorbed(dez_x, damping, memory, m + FOR_HY)
        hx, hy = load(fields, f + HX), load(fields, f + HY)
        if plain:
            hx = hx - dez_y
            hy = hy + plain_db * dez_x
        else:
            dez_y = _absorbed(dez_y, damping_half, memory, m + FOR_HX)
            hx = load(coefficients, c + DA_X) * hx - load(coefficients, c + DB_X) * dez_y
            hy = load(coefficients, c + DA_Y) * hy + load(coefficients, c + DB_Y) * dez_x

        dhy_x = hy - straddle(hy_before, hy, _LAST_LANE)
        dhx_y = hx - load(fields, f - up + HX)
        if at_side:
            damping = load(medium.damping_x, block * PLACES + AT_NODE)
            dhy_x = _absorbed(dhy_x, damping, memory, m + FOR_EZ_X)
        if not plain:
            dhx_y = _absorbed(dhx_y, damping_node, memory, m + FOR_EZ_Y)
        ez = load(coefficients, c + CA) * ez + load(coefficients, c + CB) * (dhy_x - dhx_y)

        store(fields, f + EZ, ez)
        store(fields, f + HX, hx)
        store(fields, f + HY, hy)
        ez, hy_before = ez_after, hy


@njit(cache=True, nogil=True, **_UNCOUNTED)
def run(
    fields: np.ndarray,
    memory: np.ndarray,
    medium: Medium,
    sources: Taps,
    probes: Taps,
    tapped_rows: np.ndarray,
    active: np.ndarray,
    steps_per_sweep: int,
) -> None:
    """Run every step, and fill `probes.values`. `fields` and `memory` start at zero.

    `active` is (iterations, 4): the start and stop of the rows, and of the blocks, that a step
    updates. One sweep up the grid takes several steps, each a row behind the one before, so that
    the few rows in play are read from the nearest cache.
    """
    mode = swap_float_mode(-1, FLUSH_DENORMALS)
    flat = fields.flat
    for first in range(0, len(active), steps_per_sweep):
        steps = min(steps_per_sweep, len(active) - first)
        for front in range(fields.shape[0] + steps):
            for step in range(first, first + steps):
                row = front - (step - first)
                if not active[step, 0] <= row < active[step, 1]:
                    continue
                if tapped_rows[row]:
                    for tap in range(len(probes.rows)):
                        if probes.rows[tap] == row:
                            probes.values[tap, step] = flat[probes.offsets[tap]]
                span = active[step, 2], active[step, 3]
                if medium.plain_rows[row]:  # a constant, so that each case is compiled apart
                    _update_row(fields, memory, medium, row, span, True)
                else:
                    _update_row(fields, memory, medium, row, span, False)
                if tapped_rows[row]:
                    for tap in range(len(sources.rows)):
                        if sources.rows[tap] == row:
                            flat[sources.offsets[tap]] += sources.values[tap, step]
    swap_float_mode(0, mode)
