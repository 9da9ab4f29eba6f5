import csv
import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.core.items import Item
from ml.radar.files.reading import read_scan
from ml.radar.scan import BScan
from ml.radar.simulation.output import write_merged
from tests.browser import steps
from tests.browser.looking import is_sound
from tests.browser.steps import downloaded, follow, press, wait_for_state


def open_line(page, server, path):
    steps.sign_in(page, server)
    steps.new_dataset(page)
    page.get_by_label("Choose files").set_input_files(path)
    return shown(page, lambda: follow(page, path.name))


def shown(page, act, path="view"):
    """Act, and give the view that the page then draws."""
    with page.expect_response(f"**/{path}/") as answer:
        act()
    view = answer.value.json()
    drawn = "greys => document.querySelector('#bscan').data?.[0].z.bdata === greys"
    page.wait_for_function(drawn, arg=view["greys"])
    return view


def point(page, across, down):
    """A place on the B-scan, by its shares of the width and the height."""
    box = page.locator("#bscan .nsewdrag").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def test_a_line_is_uploaded_processed_picked_and_exported(page, server, shared_data):
    line = shared_data / "radar/instruments/FILE____032.DZT"
    raw = open_line(page, server, line)
    usual = shown(page, lambda: press(page, "Use recipe"))
    without_gain = shown(page, page.get_by_role("checkbox", name="Gain").uncheck)
    assert len({raw["greys"], usual["greys"], without_gain["greys"]}) == 3
    shown(page, lambda: press(page, "Move Background removal up"))
    page.get_by_label("Order").fill("0")
    expect(page.locator("#status")).to_have_text(re.compile(r"^bandpass\(order=0\)"))
    edited = shown(page, page.reload)
    order = ["Time zero", "Dewow", "Background removal", "Band-pass filter", "Gain"]
    expect(page.locator(".step-head label")).to_have_text(order)
    expect(page.get_by_label("Components")).to_be_hidden()
    shown(page, lambda: page.get_by_label("Kind").first.select_option("svd"))
    expect(page.get_by_label("Components")).to_be_visible()

    before = page.locator("#trace-name").inner_text()
    page.mouse.click(*point(page, 0.25, 0.4))
    expect(page.locator("#trace-name")).not_to_have_text(before)
    page.get_by_label("Velocity (m/ns)").fill("0.1")
    expect(page.locator("#fit")).to_contain_text("permittivity 8.99")
    page.get_by_label("Note").fill("<b>pipe</b>")
    press(page, "Save pick")
    expect(page.locator("#picks")).to_contain_text("<b>pipe</b>")
    (pick,) = csv.DictReader(downloaded(page, "Export picks").read_text("utf-8-sig").splitlines())
    assert float(pick["position"]) == pytest.approx(
        np.quantile(edited["positions"], 0.25), rel=0.05
    )
    assert float(pick["time_ns"]) == pytest.approx(np.quantile(edited["times_ns"], 0.4), rel=0.05)

    press(page, "Save recipe")
    expect(page.locator("#saved")).to_have_text("Saved as recipe.recipe.")
    press(page, "Export this line")
    wait_for_state(page, "succeeded")
    expect(page.locator(".summary")).to_contain_text("time_zero, dewow, background, bandpass to")
    exported = read_scan(Item.from_path(downloaded(page, "bscan.sgy"), "bscan.sgy"))
    assert exported.data.shape[1] == read_scan(Item.from_path(line)).data.shape[1]
    follow(page, "Change settings")
    expect(page.get_by_text("On 1 file of")).to_be_visible()
    press(page, "Start")
    press(page, "Keep as a dataset")
    expect(page.locator(".gallery li")).to_have_count(1)  # not once for each export


def test_a_line_of_50000_traces_is_shown_a_screenful_at_a_time(page, server, tmp_path):
    data = np.random.default_rng(0).standard_normal((512, 50_000), np.float32)
    write_merged(tmp_path / "long.out", BScan(data, dt_ns=0.1, step_m=0.02))
    whole = open_line(page, server, tmp_path / "long.out")
    assert whole["columns"] <= 1280 and whole["positions"][1] == pytest.approx(1000, abs=0.1)
    shown(page, lambda: press(page, "Use recipe"))
    for _ in range(2):
        close = shown(page, lambda: drag(page, point(page, 0.4, 0.1), point(page, 0.5, 0.9)))
    assert close["position_step"] == pytest.approx(0.02) and 400 < close["columns"] < 600
    again = shown(page, lambda: page.mouse.dblclick(*point(page, 0.5, 0.5)))
    assert again["columns"] == whole["columns"]


def test_the_examples_wire_is_measured_dragged_saved_and_simulated(page, server):
    steps.sign_in(page, server)
    page.locator("article", has_text="Ground-penetrating").get_by_role("button").click()
    expect(page.locator(".summary")).to_contain_text("m deep")
    follow(page, "A simulated wire")
    shown(page, lambda: follow(page, "wire.out"))
    press(page, "Fit a hyperbola")
    expect(page.locator("#fit")).to_contain_text("velocity 0.13")
    press(page, "Save pick")
    expect(page.locator("#picks")).to_contain_text("0.13")
    is_sound(page)

    follow(page, "A simulated wire")
    first = shown(page, lambda: follow(page, "wire.in"), "simulate")
    box = page.get_by_role("button", name="pec cylinder").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    drag(page, (x, y), (x - 80, y + 30))
    moved = float(page.get_by_label("x (m)").input_value())
    assert 0.15 < moved < 0.25
    page.keyboard.press("ArrowRight")
    expect(page.get_by_label("x (m)")).to_have_value(f"{moved + 0.002:g}")
    changed = "greys => document.querySelector('#bscan').data[0].z.bdata !== greys"
    page.wait_for_function(changed, arg=first["greys"])
    page.get_by_label("Frequency (MHz)").fill("90000")
    expect(page.locator("#status")).to_contain_text("cells")
    page.get_by_label("Frequency (MHz)").fill("1200")
    press(page, "Add a triangle")
    is_sound(page)
    with page.expect_download() as download:
        press(page, "Save and download")
    text = download.value.path().read_text()
    assert f"#cylinder: {moved + 0.002:g} " in text and "#triangle:" in text
    press(page, "Save and run")
    wait_for_state(page, "succeeded")
    assert json.loads(downloaded(page, "result.json").read_text())["synthetic"]
