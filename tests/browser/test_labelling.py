from playwright.sync_api import expect

from tests.browser.looking import is_sound
from tests.browser.steps import choose_files, follow, new_dataset, press, sign_in
from tests.servers import picture


def test_a_season_is_labelled_by_keys_and_by_dates(page, server):
    def keys(*names):
        for name in names:
            expect(page.locator("#grid")).to_have_attribute("aria-busy", "false")
            page.keyboard.press(name)

    def labels_are(*values):
        expect(page.locator("#grid .tag")).to_have_text(list(values))
        expect(page.locator("#labeller")).to_have_attribute("aria-busy", "false")

    sign_in(page, server)
    new_dataset(page)
    choose_files(page, {f"east_0{day}-05-2024.png": picture(day) for day in range(1, 7)})
    press(page, "1 May 2024")
    expect(page.get_by_text("are read as marked")).to_be_visible()
    follow(page, "Label")
    for name in ("sown", "<b>leaf"):
        keys("n")
        page.keyboard.type(name)
        keys("Enter")
    keys("Shift+ArrowRight", "1", "2", "ArrowRight", "2")
    labels_are("sown", "sown", "<b>leaf", "", "<b>leaf", "")

    page.reload()
    keys("z")
    labels_are("sown", "sown", "<b>leaf", "", "", "")
    keys("Space", "ArrowRight")
    expect(page.get_by_role("dialog")).to_contain_text("sown (by a person) · east · 2024-05-02")
    keys("Delete", "Escape")
    labels_are("sown", "", "<b>leaf", "", "", "")

    lane = page.get_by_role("img", name="Labels by day: east").bounding_box()
    page.mouse.move(lane["x"] + 0.6 * lane["width"], lane["y"] + 5)
    page.mouse.down()
    page.mouse.move(lane["x"] + lane["width"] + 9, lane["y"] + 5)
    page.mouse.up()
    page.get_by_label("Label as", exact=True).fill("ripe")
    press(page, "Label 3 files")
    press(page, "All dates")
    labels_are("sown", "", "<b>leaf", "ripe", "ripe", "ripe")
    is_sound(page)

    press(page, "Move ripe earlier")
    expect(page.get_by_label("These are stages")).to_be_checked()
    page.goto(page.url.replace("label/", "run/crops.train/"))
    expect(page.get_by_label("Order of stages")).to_have_value("sown, ripe, <b>leaf")
