from dataclasses import replace

import numpy as np
import pytest

import mercek
from ml.core.errors import InputError
from ml.core.items import Item
from ml.maps.crosses import candidates
from ml.maps.crosses.filling import fill_coordinates
from ml.maps.crosses.finding import find_crosses
from ml.maps.crosses.found import Crosses
from ml.maps.example import SCAN_NAME, SMALL_SCALE, generate, generated_paper, generated_sheet
from ml.maps.files.reading import read_points
from ml.maps.points import ControlPoints
from ml.maps.scans import read_scan
from tests.ml.maps.plotted import plotted_sheet


def errors_px(image, truth):
    found = find_crosses(image).positions
    assert len(found) == len(truth)
    return np.linalg.norm(truth[:, None] - found, axis=2).min(axis=1)


@pytest.mark.parametrize(
    ("style", "rotation_deg", "saved"),
    [
        ("solid", 2, lambda image: image[..., 0] > 150),
        ("gap", 38, lambda image: image.astype(np.uint16) * 257),
        ("outline", -91, lambda image: 255 - image[..., 0]),
        ("lines", -1, lambda image: image),
    ],
)
def test_every_drawn_cross_is_found_and_no_other(style, rotation_deg, saved):
    sheet = generated_sheet(4, SMALL_SCALE, 200, rotation_deg, style=style, missing=9)
    errors = errors_px(saved(sheet.image), sheet.points.source[sheet.points.enabled])
    assert np.median(errors) < 0.15
    assert errors.max() < 1


def test_red_crosses_of_another_hand_are_found():
    assert errors_px(*plotted_sheet(3, "ringed", 4, 3, ink=(240, 30, 30))).max() < 1


def test_a_stray_between_the_crosses_does_not_halve_the_cells():
    crosses = find_crosses(plotted_sheet(10, "solid", spacing_px=80)[0])
    assert crosses.indices.tolist() == [[column, row] for row in range(7) for column in range(10)]


def test_a_real_forest_map_gives_its_eight_crosses(shared_data):
    scan = read_scan(Item.from_path(shared_data / "maps/rautjarvi.jpg"))
    truth = read_points(Item.from_path(shared_data / "maps/rautjarvi.jpg.points"))
    assert errors_px(scan.pixels, truth.source)[truth.enabled].max() < 1


def test_a_sheet_without_a_grid_is_refused(tmp_path):
    (tmp_path / "bare.jpg").write_bytes(generated_sheet(1, SMALL_SCALE, 150, missing=70).jpeg)
    with pytest.raises(InputError, match=r"No grid was found on bare\.jpg"):
        mercek.run("maps.detect", [tmp_path / "bare.jpg"], out=tmp_path / "out")


def test_three_known_crosses_give_seventy_control_points(tmp_path):
    generate(tmp_path)
    out = tmp_path / "out"
    mercek.run(
        "maps.detect", [tmp_path / SCAN_NAME], out=out, points=tmp_path / "three_crosses.csv"
    )
    filled = read_points(Item.from_path(out / "control.csv"))
    truth = generated_paper(scale=SMALL_SCALE).crosses()
    assert (out / "crosses.csv").read_text("utf-8-sig").startswith("x,y,")
    np.testing.assert_array_equal(filled.target, truth.target)
    np.testing.assert_allclose(filled.source, truth.source, atol=0.5)


TRUTH = generated_paper().crosses()
CROSSES = Crosses(TRUTH.source, np.column_stack(np.divmod(np.arange(70), 10)[::-1]))


def known(*rows):
    rows = list(rows)
    return ControlPoints(TRUTH.source[rows], TRUTH.target[rows], ("A", "B", "C"), np.ones(3, bool))


def test_north_may_point_sideways():
    turn = np.array([[0, 1], [-1, 0]])
    three = known(0, 9, 63)
    filled = fill_coordinates(CROSSES, replace(three, target=three.target @ turn))
    np.testing.assert_array_equal(filled.target, TRUTH.target @ turn)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (replace(known(0, 9, 63), target=TRUTH.target[[0, 9, 63], ::-1]), "are swapped"),
        (replace(known(0, 9, 63), target=TRUTH.target[[0, 9, 64]]), "C looks mistyped"),
        (replace(known(0, 9, 63), source=known(0, 9, 63).source + 300), "A is on no cross"),
        (replace(known(0, 9, 63), enabled=np.arange(3) < 2), "Three known crosses"),
        (known(0, 11, 33), "in one line"),
        (known(0, 9, 9), "the same cross"),
    ],
)
def test_each_slip_has_its_own_message(points, message):
    with pytest.raises(InputError, match=message):
        fill_coordinates(CROSSES, points)


def test_candidates_do_not_depend_on_where_strips_meet(monkeypatch):
    level = np.random.default_rng(0).integers(0, 256, (300, 200), np.uint8)
    level //= 8
    level[::13] = level[:, ::13] = 255
    found = []
    for rows in (7, len(level)):
        monkeypatch.setattr(candidates, "STRIP_ROWS", rows)
        found.append(candidates.find_candidates(level, 1).places.tolist())
    assert len(found[0]) > 20
    assert found[0] == found[1]
