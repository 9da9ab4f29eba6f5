"""The fast kernels, held against plain linear algebra."""

import numpy as np
import pytest

from ml.radar.scattering import ladder
from ml.radar.scattering.band import in_time, source_band
from ml.radar.scattering.cholesky import factorise
from ml.radar.simulation import simd


def complex_normal(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


@pytest.mark.parametrize(("size", "extra"), [(1, 1), (4, 4), (7, 2), (18, 5)])
def test_the_factorisation_gives_the_bilinear_form_of_the_inverse(size, extra):
    rng = np.random.default_rng(size)
    half, rows = complex_normal(rng, simd.LANES, size, size), complex_normal(rng, 16, extra, size)
    matrices = half + half.swapaxes(1, 2) + 20 * np.diag(rng.choice([1, -1, 1j], size))
    packed = np.hstack([matrices[:, *np.tril_indices(size)], rows.reshape(simd.LANES, -1)]).T
    entries = simd.zeros(len(packed), 2)
    entries[:, 0], entries[:, 1] = packed.real, packed.imag
    factorise(entries, size, extra)
    halves = (entries[:, 0] + 1j * entries[:, 1])[-extra * size :].T.reshape(rows.shape)
    wanted = rows @ np.linalg.solve(matrices, rows.swapaxes(1, 2))
    np.testing.assert_allclose(halves @ halves.swapaxes(1, 2), wanted, atol=1e-5)


def test_the_ladder_inverts_the_tridiagonal_matrix_without_overflowing():
    cells, rng = 700, np.random.default_rng(0)
    stretch = np.ones(2 * cells + 1, complex)
    stretch[1:8], stretch[-8:-1] = 1 - 1j * rng.random((2, 7))
    material = np.where(np.arange(cells + 1) < 333, -0.3 + 0.02j, -0.05 + 0.001j)
    across, rows = np.array([-4, 0, 0.2, 16]), np.array([40, 41, 45, 333, 680])
    (own,), (down,) = ladder.solve_rows(stretch[None], material[None], across, rows)

    difference = np.diff(np.eye(cells + 1), axis=0)
    for k, term in enumerate(across):
        matrix = difference.T @ (difference / stretch[1::2, None])
        matrix += np.diag(stretch[::2] * (material + term))
        inverse = np.pad(np.linalg.inv(matrix[1:-1, 1:-1]), 1)
        np.testing.assert_allclose(own[:, k], inverse[rows, rows], rtol=1e-8)
        below = inverse[rows[:-1], rows[1:]]
        np.testing.assert_allclose((own * down)[1:, k], below, rtol=1e-8, atol=1e-12)


def test_a_pulse_comes_back_from_its_few_frequencies():
    current = np.exp(-(((np.arange(2000) - 300) / 50) ** 2))
    band, change = source_band(current[None], 1.45, 7), np.diff(current, prepend=0)
    assert len(band.s) < 100
    np.testing.assert_allclose(in_time(band, band.drive[:, 0], 2000), change, atol=1e-4 / 50)
