import contextlib
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.radar.simulation.grid import build_grid
from ml.radar.simulation.scene import Cylinder, Scene, snap
from ml.radar.simulation.scenefile import parse_scene, read_scene
from ml.radar.simulation.scenetext import scene_text


def test_a_scene_is_read_into_named_fields(item):
    scene, notes = read_scene(item())
    assert (scene.title, scene.size, scene.time_window_s) == ("A wire in sand", (100, 80), 2e-9)
    assert scene.shapes[1] == Cylinder(x_m=0.1, y_m=0.07, radius_m=0.006, material="pec")
    assert notes == []


def test_a_scene_survives_text_and_json(recorded):
    scene, _ = read_scene(recorded[0])
    assert parse_scene(scene_text(scene), "again.in") == (scene, [])
    assert Scene.model_validate_json(scene.model_dump_json()) == scene


def test_saving_keeps_every_digit_and_a_whole_second_stays_a_time(scene):
    wire = Cylinder(x_m=0.101 + 1e-16, y_m=0.07, radius_m=0.006, material="pec")
    edited = scene().model_copy(update={"shapes": (wire,), "time_window_s": 1.0})
    assert parse_scene(scene_text(edited), "again.in")[0] == edited


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1254"])
def test_files_saved_on_windows_are_read(item, encoding):
    scene, _ = read_scene(item("#title: Islak toprakta gömülü kablo\r", encoding=encoding))
    assert scene.title == "Islak toprakta gömülü kablo"


def test_views_and_indented_commands_are_ignored_with_a_note(text, scene):
    extra = "#geometry_view: 0 0 0 1 1 1 1 1 1 view n", "  #box: 0 0 0 1 1 1 pec", "## hi", "prose"
    found, notes = parse_scene(text(*extra), "wire.in")
    assert found == scene()
    assert "#geometry_view (line 13)" in notes[0]
    assert "#box (line 14)" in notes[1]


def test_inf_stands_for_the_domains_edge(scene):
    spelt = scene("#domain: 0.2 0.16 inf", "#domain_mode: TM", "#box: inf 0 0 inf 0.12 inf sand")
    assert spelt == scene()


def test_one_number_sets_the_pml_on_every_side(scene):
    assert set(scene("#pml_cells: 7").pml_cells.model_dump().values()) == {7}


def test_positions_snap_to_the_nearest_node_with_ties_towards_zero():
    assert [snap(x, 0.5) for x in (0.74, 0.75, 0.76, -0.75, -0.76)] == [1, 1, 2, -1, -2]


@pytest.mark.parametrize(
    ("line", "number", "cause"),
    [
        ("#python:", 13, "not supported"),
        ("#include_file: other.in", 13, "not supported"),
        ("#sphere: 0.1 0.1 0 0.01 pec", 13, "not supported"),
        ("#add_dispersion_debye: 1 75 9e-12 sand", 13, "not supported"),
        ("# a comment", 13, "Start a comment with ##"),
        ("#domain: 0.2 0.16 0.1", 2, "3-D"),
        ("#domain: 0.002 0.16 0.2", 2, "x-y plane"),
        ("#domain: 200 160 0.002", 2, "over the limit"),
        ("#domain: 0.2 0.03 0.002", 2, "no room"),
        ("#domain_mode: TE", 13, "TM"),
        ("#dx_dy_dz: 0 0.002 0.002", 3, "above zero"),
        ("#time_window: -3e-9", 4, "greater than 0"),
        ("#pml_cells: 2.5", 13, "integer"),
        ("#material: 4,5 0.01 1 0 sand", 5, "'4,5' is not a number"),
        ("#material: nan 0.01 1 0 sand", 5, "not a number"),
        ("#material: 0.5 0.01 1 0 sand", 5, "permittivity cannot be 0.5"),
        ("#material: 1 inf 1 0 sand", 5, "pec"),
        ("#material: 4 0.01 sand", 5, "Write it as"),
        ("#material: 4 0.01 1 0 pec", 5, "taken"),
        ("#waveform: square 1 2e9 pulse", 6, "'ricker'"),
        ("#hertzian_dipole: x 0.04 0.12 0 pulse", 7, "along z"),
        ("#hertzian_dipole: z 0.04 0.12 0 puls", 7, "Did you mean 'pulse'"),
        ("#hertzian_dipole: z 0.04 0.12 0 pulse 2e-9 1e-9", 7, "stop after"),
        ("#hertzian_dipole: z 0.01 0.12 0 pulse", 7, "Keep x within 0.02 to 0.18 m"),
        ("#rx: 0.06 0.12 0.002", 8, "z = 0"),
        ("#rx: 0.06 0.5 0", 8, "outside the domain"),
        ("#rx: 0.06 0.12 0 rx1 Iz", 8, "'Ez'"),
        ("#src_steps: 0 0 0.002", 9, "along z"),
        ("#box: 0 0 0 0.3 0.12 0.002 sand", 11, "outside the domain"),
        ("#box: 0 0.12 0 0.2 0 0.002 sand", 11, "second corner"),
        ("#box: 0 0 0 0.2 0.12 0 sand", 11, "along z"),
        ("#box: 0 0 0 0.2 0.12 0.002 snad", 11, "Did you mean 'sand'"),
        ("#box: 0 0 0 0.2 0.12 0.002 sand maybe", 11, "y or n"),
        ("#box: 0 0 0 0.2 0.12 0.002 sand sand pec", 11, "Write it as"),
        ("#cylinder: 0.1 0.07 0 0.15 0.07 0.002 0.006 pec", 12, "along z"),
        ("#triangle: 0 0 0 0.1 0 0 0 0.1 0 0 pec", 13, "along z"),
    ],
)
def test_a_faulty_line_is_refused_by_file_line_command_and_cause(scene, line, number, cause):
    where = f"wire.in, line {number}, #{line.split(':')[0].lstrip('# ')}: "
    with pytest.raises(InputError, match=f"^{re.escape(where)}.*{re.escape(cause)}"):
        scene(line)


def test_a_repeated_or_missing_command_is_named(text):
    with pytest.raises(InputError, match=r"line 13, #time_window: It is already on line 4"):
        parse_scene(text() + "\n#time_window: 5e-9", "wire.in")
    with pytest.raises(InputError, match=r"wire\.in has no #rx\."):
        parse_scene(text().replace("#rx:", "rx:"), "wire.in")


def test_a_file_that_is_no_scene_or_too_large_is_refused(tmp_path):
    path = tmp_path / "photo.in"
    for content, cause in (
        (bytes(range(256)) * 9, "photo.in"),
        (b" " * limits.SCENE_BYTES * 2, "MB"),
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_scene(Item.from_path(path))


@pytest.mark.parametrize("field", ["title", "name"])
def test_a_name_in_json_cannot_smuggle_a_command_into_the_saved_file(scene, field):
    document = scene().model_dump()
    (document if field == "title" else document["receivers"][0])[field] = "a\n#python:"
    with pytest.raises(ValidationError):
        Scene.model_validate(document)


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_no_changed_word_gives_anything_but_a_grid_or_an_input_error(text, data):
    words = text("#pml_cells: 9", "#triangle: 0 0 0 0.1 0 0 0 0.1 0 0.002 pec").split(" ")
    odd = ["0", "-1", "inf", "-inf", "1e999", "1e-300", "1e300", "99999", "1e-9", "x", "", "٣"]
    place = data.draw(st.integers(0, len(words) - 1))
    words[place] = re.sub(r"^\S*", data.draw(st.sampled_from(odd)), words[place])
    with contextlib.suppress(InputError):
        build_grid(parse_scene(" ".join(words), "wire.in")[0], 1)
