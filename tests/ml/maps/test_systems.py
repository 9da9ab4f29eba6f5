from dataclasses import replace

import numpy as np
import pytest
from pyproj import CRS, Geod, network

from ml.core.errors import InputError
from ml.maps.points import ControlPoints
from ml.maps.systems import (
    check_axes,
    crs_text,
    datum_step,
    errors_m,
    find_crs,
    search_crs,
    system_of,
)

SHEET = np.random.default_rng(0).uniform(0, 9000, (6, 2))
GROUND = SHEET * (0.1, -0.1) + (487_000, 4_420_900)
TM30 = "+proj=tmerc +lon_0=30 +x_0=500000 +ellps=intl"


def linked(source, target, y_down=True):
    names = tuple(f"P{number}" for number in range(len(source)))
    return ControlPoints(source, target, names, np.ones(len(source), bool), y_down)


@pytest.mark.parametrize(
    "typed",
    [
        *("5254", " epsg:5254 ", "EPSG 5254", "urn:ogc:def:crs:EPSG::5254", "TUREF / TM30"),
        *("turef tm 30", "İTRF96 TM30", "TUREF / TM30 (EPSG:5254)"),
        *(CRS(5254).to_wkt(version) for version in ("WKT2_2019", "WKT1_GDAL", "WKT1_ESRI")),
    ],
    ids=lambda typed: typed[:24],
)
def test_a_system_is_found_however_it_is_typed(typed):
    assert crs_text(find_crs(typed)) == "EPSG:5254"


@pytest.mark.parametrize("typed", [TM30, f"{TM30} +towgs84=-87,-98,-121", "OGC:CRS84"])
def test_a_systems_short_form_reads_back(typed):
    assert find_crs(crs_text(find_crs(typed))) == find_crs(typed)


def test_a_proj_string_gets_a_code_only_if_it_names_its_datum():
    assert crs_text(find_crs("+proj=utm +zone=36 +datum=WGS84")) == "EPSG:32636"
    assert not crs_text(find_crs("+proj=utm +zone=36 +ellps=intl")).startswith("EPSG")


def test_search_has_turkeys_zones_at_hand_and_finds_words_and_codes():
    def codes(query):
        return [int(system.code[5:]) for system in search_crs(query)]

    assert codes("")[:14] == [*range(5253, 5260), *range(2319, 2326)]
    assert codes("türkiye ed50")[:7] == [*range(2319, 2326)]
    assert codes("finland kkj zone 2") == [2392]
    assert codes("2320")[0] == 2320
    assert codes("no such place") == []


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("TUREF TM", "several systems.*5253"), ("999999", "not a known"), ("4978", "neither")],
)
def test_an_unclear_system_is_refused(typed, cause):
    with pytest.raises(InputError, match=cause):
        find_crs(typed)


def test_no_definition_that_names_a_file_reaches_proj(tmp_path, monkeypatch):
    own = tmp_path / "own"
    wkt1, wkt2 = CRS(TM30).to_wkt("WKT1_GDAL"), CRS(TM30).to_wkt()
    monkeypatch.setattr(CRS, "__init__", lambda *_: pytest.fail("it was passed on"))
    for text in (
        f"+init={own}:1",
        f"{TM30} +nadgrids={own}",
        f"{TM30} geoidgrids={own}",
        f"+proj=pipeline +step +proj=tinshift +file={own}",
        wkt1[:-1] + f',EXTENSION["PROJ4_GRIDS","{own}"]]',
        wkt2[:-1] + f',parameterFile["a","{own}"]]',
        wkt2.replace("Transverse Mercator", f"PROJ hgridshift grids={own}"),
        f'{{"type": "BoundCRS", "value": "{own}"}}',
        f"{own}:1",
        str(own),
    ):
        with pytest.raises(InputError):
            find_crs(text)
    assert not network.is_network_enabled()


@pytest.mark.parametrize(
    ("y_down", "crs", "offset", "cause"),
    [
        (True, "", (480_000, 4_400_000), "mirror image"),
        (None, "5255", 0, "outside the area of TUREF / TM33"),
        (None, "", 0, "size of a northing"),
    ],
)
def test_swapped_axes_are_caught(y_down, crs, offset, cause):
    assert check_axes(linked(SHEET, GROUND - offset, y_down), crs) == []
    with pytest.raises(InputError, match=f"look swapped.*{cause}"):
        check_axes(linked(SHEET, (GROUND - offset)[:, ::-1], y_down), crs)


def test_swapped_degrees_are_caught_where_both_orders_lie_in_turkey():
    degrees = SHEET * (1e-6, -1e-6) + (37, 39)
    with pytest.raises(InputError, match="longitude and the latitude look swapped"):
        check_axes(linked(SHEET, degrees[:, ::-1]), "4326")


def test_one_wild_point_does_not_mirror_the_sheet():
    for row in range(len(SHEET)):
        wild = GROUND.copy()
        wild[row] = wild[row, ::-1]
        assert check_axes(linked(SHEET, wild), "5255") == []


def test_points_far_from_the_systems_area_are_refused():
    with pytest.raises(InputError, match="far outside the area"):
        check_axes(linked(SHEET, GROUND), "4326")


def test_errors_in_degrees_agree_with_the_geodesic():
    target = np.array([(32.8, 39.9), (15.0, 79.0)])
    predicted = target + np.array([1e-4, -2e-4])
    distance_m = Geod(ellps="WGS84").inv(*target.T, *predicted.T)[2]
    assert np.hypot(*errors_m(predicted, target, "4326").T) == pytest.approx(distance_m, rel=1e-5)


def test_a_published_step_states_its_accuracy_and_a_change_of_zone_is_exact():
    step = datum_step("2321", "5255", near=GROUND)
    assert np.hypot(*(step.apply(GROUND) - GROUND).T) == pytest.approx(185, abs=5)
    assert step.accuracy_m == 2.1
    assert "ED50 to ETRS89 (9)" in step.words
    assert "2.1 m" in step.words
    assert "No datum change" in datum_step("5255", "5254", near=GROUND).words


def test_a_step_that_would_ignore_the_datum_is_refused():
    with pytest.raises(InputError, match="No datum step of known accuracy"):
        datum_step(TM30, "4326", near=GROUND)
    assert "unknown accuracy" in datum_step(f"{TM30} +towgs84=-87,-98,-121", "4326").words


@pytest.mark.parametrize("end", ["5255", "5254"])
def test_a_helmert_step_recovers_what_was_planted_and_scores_it_on_unseen_points(end):
    nominal = datum_step("2321", end, near=GROUND).apply(GROUND) @ [1, 1j]
    moved = (nominal - nominal[0]) * (1 + 2e-5 + 3e-5j) + nominal[0] + 1.5 - 0.8j
    truth = np.column_stack([moved.real, moved.imag])
    noisy = truth + np.random.default_rng(1).normal(0, 0.02, truth.shape)
    step = datum_step("2321", end, linked(GROUND, noisy))
    assert step.apply(GROUND) == pytest.approx(truth, abs=0.04)
    misses = [
        datum_step("2321", end, linked(np.delete(GROUND, row, 0), np.delete(noisy, row, 0))).apply(
            GROUND[[row]]
        )[0]
        - noisy[row]
        for row in range(len(GROUND))
    ]
    assert step.accuracy_m == pytest.approx(np.sqrt(2 * np.mean(np.square(misses))), rel=1e-4)


def test_common_points_the_wrong_way_round_or_too_few_are_refused():
    new = datum_step("2321", "5255", near=GROUND).apply(GROUND)
    with pytest.raises(InputError, match="first pair must be in ED50"):
        datum_step("2321", "5255", linked(new, GROUND))
    with pytest.raises(InputError, match="needs 3"):
        datum_step("2321", "5255", linked(GROUND[:2], new[:2]))


@pytest.mark.parametrize("end", ["2321", "2322"])
def test_common_points_of_another_datum_are_refused_where_the_step_is_exact(end):
    turef, exact = (datum_step("2321", to, near=GROUND).apply(GROUND) for to in ("5255", end))
    with pytest.raises(InputError, match="from the exact conversion"):
        datum_step("2321", end, linked(GROUND, turef))
    assert datum_step("2321", end, linked(GROUND, exact)).apply(GROUND) == pytest.approx(exact)


@pytest.mark.parametrize(
    "stated",
    ["", "ED50 TM30", TM30, f"{TM30} +towgs84=-87,-98,-121", CRS(2320).to_wkt("WKT1_ESRI")],
)
def test_crs_may_supply_or_respell_a_files_system_but_not_contradict_it(stated):
    points = replace(linked(SHEET, GROUND), crs=stated)
    assert crs_text(system_of(points, "2320")) == "EPSG:2320"
    assert system_of(points, "none") is None
    for other in ("5254", "2321", "4230") if stated else ():
        with pytest.raises(InputError, match=rf"states .*EPSG:{other}.*output_crs"):
            system_of(points, other)
