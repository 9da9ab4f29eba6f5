import os
import re

from playwright.sync_api import expect

from ml.core.limits import PART_BYTES
from tests.browser import steps
from tests.browser.looking import findings
from tests.browser.steps import follow, press, wait_for_state
from tests.servers import PASSWORD, picture


def test_a_newcomer_has_a_result_in_one_click_and_every_page_fits_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    steps.sign_in(page, server)
    steps.run_the_example(page, "Crop stages")
    expect(page.locator("h1")).to_contain_text("Synthetic")
    press(page, "Run again")
    expect(page.get_by_role("link", name="Compare with run 1")).to_be_visible()
    waiting, seen = [page.url], set()
    while waiting:
        page.goto(waiting.pop())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
        assert findings(page) == [], page.url
        for url in page.evaluate("[...document.links].map((link) => link.href)"):
            kind = re.sub(r"[0-9a-f-]{36}|[?#].*", "", url)
            if kind not in seen and "/api/" not in url:
                seen.add(kind)
                waiting.append(url)
    assert len(seen) >= 13
    page.goto(f"{server.url}/api/docs/")
    expect(page.get_by_text("/api/v1/audit/", exact=True)).to_be_visible()


def test_an_upload_survives_a_lost_connection_and_a_closed_page(page, server, tmp_path):
    path = tmp_path / "large.jpg"
    path.write_bytes(picture(kind="JPEG") + os.urandom(2 * PART_BYTES))
    steps.sign_in(page, server)
    steps.new_dataset(page)
    offsets, hanging = [], []

    def network(route):
        if hanging:
            route.abort()
            return
        offsets.append(int(route.request.url.rpartition("=")[2]) // PART_BYTES)
        if len(offsets) == 2:
            route.abort()
        elif len(offsets) == 4:
            hanging.append(route)
        else:
            route.continue_()

    page.route("**/parts/*", network)
    with page.expect_request(f"**/parts/?offset={2 * PART_BYTES}"):
        page.get_by_label("Choose files").set_input_files(path)
    expect(page.locator("[data-upload] [role=status]")).to_contain_text("99%")
    # No request may be held over the reload: Chromium has hung there, for every later page too.
    hanging[0].abort()
    page.reload()
    hanging.clear()
    page.get_by_label("Choose files").set_input_files(path)
    expect(page.locator("#heading p")).to_have_text("1 file")
    assert offsets == [0, 1, 1, 2, 2]
    with page.expect_download() as download:
        page.get_by_role("link", name="large.jpg").click()
    assert download.value.path().read_bytes() == path.read_bytes()


def test_a_dropped_folder_keeps_its_classes_and_lists_what_was_unreadable(page, server, tmp_path):
    files = {f"{('bare', 'full')[n > 0]}/{n}.png": picture(n) for n in range(111)}
    for name, content in (files | {"bare/cut.png": b"cut"}).items():
        (tmp_path / "tray" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tray" / name).write_bytes(content)
    steps.sign_in(page, server)
    steps.new_dataset(page)
    devtools = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "tray")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": dragged}
        )
    expect(page.locator("#heading p")).to_have_text("111 files")
    expect(page.locator("details.notice")).to_contain_text("tray/bare/cut.png is not a")
    follow(page, "full 110")
    expect(page.get_by_label("Pages")).to_contain_text("Page 1 of 3")


def test_markup_in_labels_stays_text_in_pages_and_plots(page, server, season):
    photos = sorted(season.rglob("*.jpg"))[::4]
    labels = ["<b>x</b>", "=1+1 & <img src=x>"]
    rows = [f"{photo.name},{labels[number % 2]}" for number, photo in enumerate(photos)]
    steps.sign_in(page, server)
    steps.new_dataset(page, "<i>name</i>")
    table = {"labels.csv": "\n".join(["file,label", *rows]).encode()}
    steps.choose_files(page, {photo.name: photo.read_bytes() for photo in photos} | table)
    expect(page.locator("#heading p")).to_have_text(f"{len(photos)} files")
    expect(page.get_by_label("Classes")).to_contain_text(labels[0])
    follow(page, "Train a stage classifier")
    page.get_by_label("Method", exact=True).select_option("paper")
    page.get_by_text("More settings").click()
    page.get_by_label("Classifier", exact=True).select_option("knn")
    press(page, "Start")
    expect(page.locator("figure", has_text="Confusion matrix").locator(".xtick text")).to_have_text(
        labels
    )
    expect(page.locator("main b, main i, img[src=x]")).to_have_count(0)


def test_a_run_shows_the_time_left_and_can_be_cancelled(page, server):
    steps.sign_in(page, server)
    steps.new_dataset(page)
    steps.choose_files(page, {"a.png": picture()})
    expect(page.locator("#heading p")).to_have_text("1 file")
    page.get_by_text("More", exact=True).click()
    follow(page, "Count files")
    page.get_by_label("Seconds (s)").fill("200")
    press(page, "Start")
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"Counting · about \d+ min left"))
    expect(page.locator(".log pre")).to_contain_text("pid")
    press(page, "Cancel")
    wait_for_state(page, "cancelled")


def test_a_colleague_is_added_signs_in_and_may_only_look(page, server):
    steps.sign_in(page, server)
    steps.new_dataset(page)
    dataset = page.url
    follow(page, "Members")
    page.get_by_label("Username").fill("bob")
    press(page, "Add member")
    expect(page.get_by_role("alert")).to_contain_text("Nobody is called bob")
    expect(page.get_by_label("Username")).to_have_value("bob")
    members = page.url
    follow(page, "People")
    page.get_by_label("Username").fill("bob")
    page.get_by_label("First password").fill(PASSWORD)
    press(page, "Add person")
    expect(page.get_by_role("cell", name="bob")).to_be_visible()
    page.goto(members)
    page.get_by_label("Username").fill("bob")
    press(page, "Add member")
    expect(page.get_by_label("Role of bob")).to_have_value("viewer")
    press(page, "Sign out")
    page.goto(dataset)
    page.get_by_label("Username").fill("bob")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Tray")).to_be_visible()
    expect(page.get_by_label("Choose files")).to_have_count(0)

    follow(page, "bob")
    page.get_by_label("What is it for?").fill("station")
    press(page, "Create token")
    expect(page.locator("output").first).to_contain_text(re.compile("[0-9a-f]{64}"))
    press(page, "Revoke")
    expect(page.get_by_role("cell", name="station")).to_have_count(0)


def test_one_action_runs_every_method_and_their_comparison_fills_in(page, server):
    steps.sign_in(page, server)
    steps.new_dataset(page)
    steps.choose_files(page, {"a.png": picture()})
    expect(page.locator("#heading p")).to_have_text("1 file")
    page.goto(f"{page.url}run/lab.guess/?seconds=3")
    press(page, "Compare all 3 methods")
    expect(page.get_by_label("Progress of Run 1: good")).to_be_visible()
    page.evaluate("window.stayed = true")
    expect(page.locator(".states li")).to_have_text(
        [re.compile("broken failed.*second column", re.S)]
    )
    expect(page.get_by_role("row", name="Accuracy")).to_contain_text("90.0% 85.0% to 95.0%")
    expect(page.get_by_role("row", name="Accuracy")).to_contain_text("60.0%")
    legend = page.locator("figure", has_text="Steps").locator(".legendtext")
    expect(legend).to_have_text(["Run 1: good", "Run 2: poor"])
    assert page.evaluate("window.stayed")
