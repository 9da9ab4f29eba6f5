"""The before/after viewer, from a dropped photo to the zip of restored ones."""

import zipfile

import numpy as np
from playwright.sync_api import expect

from tests.browser.looking import is_sound
from tests.browser.steps import downloaded, press, sign_in, wait_for_state
from tests.webapp.test_restoration_viewer import decoded, png, scene


def settled(page):
    expect(page.locator(".leaflet-after-pane img").first).to_be_attached()
    expect(page.locator("[aria-busy], .leaflet-tile:not(.leaflet-tile-loaded)")).to_have_count(0)


def on_screen(page):
    """The pixels where the picture's one tile lies."""
    box = page.locator(".leaflet-before-pane img").bounding_box()
    return decoded(page.screenshot(clip=box))[..., :3]


def test_a_dropped_photo_is_tried_out_restored_and_downloaded(page, server):
    pixels = scene(0, "gaussian_noise", 25)
    files = {"a.png": png(pixels), "<b>b.png": png(scene(1, "gaussian_noise", 25))}
    page.set_viewport_size({"width": 1280, "height": 900})
    sign_in(page, server)
    page.get_by_label("Choose photos").set_input_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    )
    expect(page.locator("#diagnosis")).to_contain_text("noise of σ")
    expect(page.locator("#finding")).to_contain_text("removed")

    # While one answer is awaited, further moves of a slider make one request, for the last.
    held, asked = [], []
    page.on("request", lambda sent: sent.url.endswith("/crop/") and asked.append(sent))
    page.route("**/crop/", lambda route: held.append(route), times=1)
    with page.expect_request("**/crop/"):
        page.get_by_label("Slider for Noise σ").fill("10")
    for value in ("15", "20", "24"):
        page.get_by_label("Slider for Noise σ").fill(value)
    held[0].continue_()
    expect(page.locator("#finding")).to_contain_text("σ 24.0")
    assert [sent.post_data_json["params"]["sigma"] for sent in asked] == ["10", "24"]

    page.get_by_label("Slider for Blur size").fill("5")
    expect(page.get_by_text("Kernel, 5 × 5")).to_be_visible()
    page.get_by_label("Method").select_option("neural")
    expect(page.get_by_label("Slider for Blur size")).to_be_hidden()
    expect(page.locator(".kernel")).to_be_hidden()
    page.reload()
    expect(page.get_by_label("Noise σ (of 255)")).to_have_value("24")
    is_sound(page)

    press(page, "Restore all 2")
    wait_for_state(page, "succeeded")
    expect(page.locator(".stepper .name")).to_have_text("<b>b.png")
    press(page, "Next picture")
    expect(page.locator(".finding")).to_contain_text("σ 24.0")
    expect(page.locator(".stepper .name")).to_have_text("a.png")
    settled(page)
    restored = decoded(downloaded(page, "Download this picture").read_bytes())
    with zipfile.ZipFile(downloaded(page, "Download all as a zip")) as archive:
        assert (decoded(archive.read("restored/a.png")) == restored).all()

    # Each pixel is a square of its own colour, on both sides and after a pan.
    stage, divider = page.get_by_role("application"), page.get_by_label("Divider")
    expect(page.locator(".zoom")).to_have_text("400%")
    start = page.locator(".leaflet-before-pane img").bounding_box()
    stage.press("ArrowLeft")
    expect(page.locator(".leaflet-pan-anim")).to_have_count(0)
    assert page.locator(".leaflet-before-pane img").bounding_box()["x"] == start["x"] + 60
    for key, shown in (("Home", restored), ("End", pixels)):
        divider.press(key)
        assert (on_screen(page) == np.kron(shown, np.ones((4, 4, 1)))).all(), key

    grip = stage.bounding_box()
    page.mouse.move(grip["x"] + grip["width"] - 5, grip["y"] + grip["height"] / 2)
    page.mouse.down()
    page.mouse.move(grip["x"] + grip["width"] / 4, grip["y"] + grip["height"] / 2)
    page.mouse.up()
    assert 23 < float(divider.input_value()) < 27
    page.get_by_label("Show the difference").check()
    expect(page.locator(".reading")).to_contain_text("After minus before")
    settled(page)
    assert abs(on_screen(page).mean() - 128) < 3
    is_sound(page)
