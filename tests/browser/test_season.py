"""One season, from an empty dataset to its dates, as an agronomist goes through it."""

import json
import re
from datetime import date

import httpx
from playwright.sync_api import expect

from tests.browser.looking import is_sound
from tests.browser.steps import choose_files, follow, new_dataset, press, sign_in, wait_for_state
from tests.field import FALLING, RISING, SHIFT_DAY, field_season

STAGES = {
    "bare": ("2024-03-01", "2024-05-09"),
    "green": ("2024-05-10", "2024-08-09"),
    "ripe": ("2024-08-10", "2024-10-31"),
}


def draw_regions(page):
    follow(page, "Regions")
    press(page, "Draw a polygon")
    photo = page.locator("#map img").bounding_box()
    for x, y in ((0.2, 0.2), (0.6, 0.2), (0.6, 0.8)):
        page.mouse.click(photo["x"] + x * photo["width"], photo["y"] + y * photo["height"])
    press(page, "Finish")
    page.get_by_role("button", name="Corner 3").press("Enter")
    page.get_by_role("button", name="Corner 4").press("Shift+ArrowLeft")
    expect(page.get_by_role("list", name="Camera shifts").locator("img")).to_have_count(2)
    press(page, f"Move the region from {SHIFT_DAY} on")
    expect(page.locator("#caption")).to_contain_text(SHIFT_DAY)
    is_sound(page)
    with page.expect_download() as download:
        press(page, "Download")
    before, after = json.loads(download.value.path().read_text())["regions"]
    assert after["start"].startswith(SHIFT_DAY)
    corners = [(round(x, 1), round(y, 1)) for x, y in before["polygons"][0]]
    assert corners == [(0.2, 0.2), (0.6, 0.2), (0.6, 0.8), (0.3, 0.5)]
    assert round(before["polygons"][0][0][0] - after["polygons"][0][0][0], 3) == 0.125


def label_by_dates(page):
    follow(page, "Label")
    for stage, days in STAGES.items():
        for field, day in zip(("From", "To"), days, strict=True):
            page.get_by_label(field, exact=True).fill(day)
        page.get_by_label("Label as", exact=True).fill(stage)
        page.locator("#label-range").click()
        expect(page.locator("#said")).to_contain_text(f"as {stage}")


def start(page, url, **settings):
    page.goto(url)
    page.get_by_text("More settings").click()
    for name, value in settings.items():
        page.locator(f"#param-{name}").select_option(value)
    press(page, "Start")
    wait_for_state(page, "succeeded")


def post_as_a_camera(page, photo):
    page.get_by_text("Let a camera post").click()
    page.get_by_label("Model that labels").select_option(index=1)
    with page.expect_navigation():
        press(page, "Save the choice")
    page.get_by_text("Let a camera post").click()
    press(page, "Make a camera token")
    command = page.get_by_label("Command", exact=True)
    expect(command).to_contain_text("curl")
    token, url = re.search(r"'Authorization: (.*)' .* (http\S+)", command.text_content()).groups()
    when, headers = {"time": "2025-06-20T12:00"}, {"Authorization": token}
    form = httpx.Request("POST", url, files={"file": ("snapshot.cgi", photo)})
    headers["Content-Type"] = form.headers["Content-Type"]
    chunks = iter([form.read()])  # with no stated length, as small cameras send it
    return httpx.post(url, params=when, content=chunks, headers=headers, timeout=120).json()


def test_a_season_is_labelled_by_date_ranges_trained_on_and_dated(page, server):
    sign_in(page, server)
    new_dataset(page)
    dataset, photos = page.url, field_season()
    choose_files(page, photos)
    expect(page.locator("#heading [role=status]")).to_have_text(f"{len(photos)} files")
    draw_regions(page)
    page.goto(dataset)
    label_by_dates(page)

    start(page, f"{dataset}run/crops.train/", backbones="none")
    expect(page.locator(".facts")).to_contain_text("drawn.regions")
    expect(page.get_by_role("link", name="Use the model")).to_be_visible()
    page.goto(dataset)
    arrival = post_as_a_camera(page, photos["east_2024_06_23_120000.jpg"] + b"\0")
    assert (arrival["name"], arrival["label"]) == ("east_2025_06_20_120000.jpg", "green")

    start(page, f"{dataset}run/crops.season/", model="Tray, run 1")
    timeline = page.locator("figure", has_text="Stage timeline")
    expect(timeline.locator(".legend")).to_contain_text("ripe")
    for direction, planted in (("rising", RISING), ("falling", FALLING)):
        row = page.locator("tr", has_text=re.compile(rf"{direction}\s*50")).first
        found = date.fromisoformat(re.search(r"\d{4}-\d\d-\d\d", row.text_content())[0])
        assert abs((found - planted).days) <= 3

    curve = page.locator("[data-pictured]")
    curve.locator(".point").nth(4).click(force=True)
    expect(curve.get_by_role("img", name="east_2024_03_25")).to_have_js_property(
        "naturalWidth", 192
    )
    curve.get_by_role("slider").press("ArrowRight")
    expect(curve.locator(".file")).to_contain_text("2024-03-31")
    curve.get_by_label("Overlay the years").select_option("From January")
    curve.get_by_label("Curve", exact=True).select_option("2025")
    expect(curve.locator(".file")).to_contain_text(arrival["name"])
