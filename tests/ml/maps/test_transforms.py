"""The transforms, and their shortcuts against plain refitting."""

from typing import get_args

import numpy as np
import pytest

from ml.core.errors import InputError
from ml.maps.choices import TransformName
from ml.maps.transforms import FAMILIES, fit_transform, kernels
from ml.maps.transforms.validation import CANDIDATES, cross_validate, fold_numbers

ORIGIN = np.array([527_000.0, 4_573_000.0])


def ground(xy, bend_m=1.0):
    plain = xy @ [[0.127, 0.004], [0.004, -0.127]] + ORIGIN
    return plain + bend_m * np.sin(xy[:, ::-1] / 1500)


def links(count, seed=0, bend_m=1.0, noise_m=0.05):
    rng = np.random.default_rng(seed)
    source = rng.uniform(0, (8000, 5000), (count, 2))
    return source, ground(source, bend_m) + rng.normal(0, noise_m, (count, 2))


def test_the_declared_names_are_the_families():
    assert set(get_args(TransformName)) == {"auto", *FAMILIES}


@pytest.mark.parametrize("name", get_args(TransformName))
def test_every_transform_follows_the_ground_and_inverts_beyond_its_points(name):
    transform = fit_transform(name, *links(70))
    inside = np.random.default_rng(1).uniform((500, 500), (7500, 4500), (200, 2))
    assert np.abs(transform.forward(inside) - ground(inside)).max() < 2
    sheet = np.random.default_rng(2).uniform((-400, -400), (8400, 5400), (20, 25, 2))
    assert np.abs(transform.inverse(transform.forward(sheet)) - sheet).max() < 1e-3
    assert not len(transform.fold_overs(np.zeros(2), np.array([8000, 5000])))


PLANTED = {
    "similarity": ground,
    "affine": lambda p, _: p @ [[0.1, 0.02], [-0.01, -0.13]] + ORIGIN,
    "projective": lambda p, _: p / (1 + p @ [[4e-5], [-3e-5]]) + ORIGIN,
    "poly2": lambda p, _: ground(p, 0) + 1e-7 * p * p[:, :1],
    "poly3": lambda p, _: ground(p, 0) + 1e-11 * p**2 * p[:, 1:],
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_transform_is_recovered_and_auto_takes_the_simplest_that_is_exact(name):
    source, probes = links(30)[0], links(50, seed=1)[0]
    transform = fit_transform("auto", source, PLANTED[name](source, 0))
    assert transform.name == name
    assert np.abs(transform.forward(probes) - PLANTED[name](probes, 0)).max() < 1e-6


@pytest.mark.parametrize("y_down", [True, False])
def test_two_points_take_their_handedness_from_the_direction_of_y(y_down):
    source, target = np.array([[0, 0], [100, 0]]), np.array([[0, 0], [10, 0]])
    transform = fit_transform("similarity", source, target, y_down=y_down)
    assert transform.forward([0, 50]) == pytest.approx([0, -5 if y_down else 5])
    assert transform.matrix @ [20, 50, 1] == pytest.approx(transform.forward([20, 50]))


@pytest.mark.parametrize("count", [16, 110])
def test_closed_form_validation_equals_refitting_and_choosing_in_every_fold(count):
    source, target = links(count, bend_m=0.15)
    landed, choices = cross_validate(source, target, ["auto"])
    folds = fold_numbers(count)
    for fold in np.unique(folds):
        out = folds == fold
        for name in set(CANDIDATES) - {"collocation"}:
            refitted = fit_transform(name, source[~out], target[~out]).forward(source[out])
            assert np.abs(landed[name][out] - refitted).max() < 1e-5, name
        assert np.array_equal(landed["auto"][out], landed[choices[fold]][out])


@pytest.mark.parametrize("name", CANDIDATES)
def test_a_held_out_point_has_no_say_in_its_fold(name):
    z, w = (pairs @ [1, 1j] / 1000 for pairs in links(24))
    z, w = (z - z.mean()) / 3, w - w.mean()
    held = np.arange(24) % 6 == np.arange(2)[:, None]
    family = FAMILIES[name]
    errors = family.left_out(z, w, held)[0]
    out = held[0]
    assert errors[out] == pytest.approx(family.fit(z[~out], w[~out])(z[out]) - w[out], abs=1e-8)
    alone = family.left_out(z[~out], w[~out], np.zeros((1, 20), bool))[0]
    assert errors[~out] == pytest.approx(alone, abs=1e-8)
    assert family.left_out(z, w + 0.01 * out, held)[0, ~out] == pytest.approx(alone, abs=1e-8)


def test_collocation_smooths_noise_that_the_spline_follows():
    source, target = links(70, noise_m=0.3)
    misses = {
        name: np.std(fit_transform(name, source, target).forward(source) - ground(source))
        for name in ("collocation", "tps")
    }
    assert misses["collocation"] < 0.7 * misses["tps"]
    assert kernels.matern(np.array(1.0), np.sqrt(3)) == pytest.approx(2 / np.e)


GRID = np.array([(x, y) for y in range(3) for x in range(5)]) * 1000.0


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("auto", [0], "Only point 1 is in use"),
        ("poly2", [0, 1, 5, 7, 12], "Points 1, 2, 3, 4, 5 are too few.*needs 6"),
        ("auto", [0, 1, 2, 3], "Points 1, 2, 3, 4 are collinear"),
        ("projective", [0, 1, 2, 7], "collinear, all but one"),
        ("poly3", list(range(15)), "too few lines"),
        ("tps", [0, 1, 7, 7], "duplicates"),
        ("afine", [0, 1, 7], "Did you mean 'affine'"),
    ],
)
def test_points_that_determine_nothing_are_refused(name, rows, message):
    with pytest.raises(InputError, match=message):
        fit_transform(name, GRID[rows], ground(GRID[rows], 0))
