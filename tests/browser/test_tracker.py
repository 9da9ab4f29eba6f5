import shlex
import subprocess
import threading
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.tracking.detection import Detections
from tests.browser import console
from tests.browser.console import insist, open_console, switch_on, wait
from tests.browser.looking import is_sound
from tests.browser.steps import carry_session, follow, press, sign_in, wait_for_state
from tests.proxy import SlowLink
from tests.rigs import Hardware, Viewer
from tests.servers import MERCEK, PASSWORD, user_environment

MARKUP = "<img src=x>"


class Parade:
    """Subjects 50 pixels wide and 100 apart. In a slow link's delay, each leaves its place."""

    name, classes = f"Parade {MARKUP}", ("person",)

    def __init__(self):
        self.awake = threading.Event()
        self.awake.set()

    def detect(self, image, pose):
        self.awake.wait(60)
        lefts = np.arange(0, 500, 100) + 250 * time.monotonic() % 100
        boxes = np.array([[left, 140, left + 50, 340] for left in lefts])
        return Detections(boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes), int))


@pytest.fixture
def rig(server):
    project = server.post("projects/", name="Field")["id"]
    slow = {"max_speed_dps": 1}  # the parade does not move with the camera
    return server.post("rigs/", project=project, name=MARKUP, simulated=False, settings=slow)


@pytest.fixture
def hardware(server, rig, tmp_path):
    hardware = Hardware(server, rig, tmp_path)
    hardware.detector = Parade()
    with hardware:
        yield hardware


@pytest.fixture
def guest(browser, server, rig):
    """Opens the console as a new member."""
    with browser.new_context() as context:

        def join(username, role):
            server.post("users/", username=username, password=PASSWORD)
            server.post("members/", project=rig["project"], user=username, role=role)
            context.clear_cookies()
            page = context.new_page()
            page.goto(f"{server.url}/rigs/{rig['id']}/")
            page.get_by_label("Username").fill(username)
            page.get_by_label("Password").fill(PASSWORD)
            press(page, "Sign in")
            return page

        yield join


def test_one_click_gives_simulated_video_and_following_becomes_a_run(page, server):
    sign_in(page, server)
    press(page, "Open the console")
    expect(page.locator("#detector")).to_contain_text("Motion")
    console.sees_video(page)
    expect(page.locator("#simulated")).to_be_visible()
    expect(page.locator("#why")).to_contain_text("so motion is used")
    expect(page.locator("#mode")).to_have_text("motion off")
    colours = "(c) => new Set(c.getContext('2d').getImageData(0, 0, c.width, c.height).data).size"
    assert page.locator("#video").evaluate(colours) > 100
    assert server.post("rigs/example/")["id"] in page.url
    switch_on(page)

    def click_a_subject():
        for track in console.frame_on_screen(page)["tracks"][:1]:
            page.mouse.click(*console.on_picture(page, *np.reshape(track["box"], (2, 2)).mean(0)))
        page.wait_for_timeout(300)
        return "Following track" in page.locator("#events").text_content()

    wait(page, click_a_subject)
    page.locator("#charts").scroll_into_view_if_needed()
    for chart in page.locator("#charts .plot").all():
        expect(chart.locator(".js-line").first).to_be_attached()
    insist(page, "Switch motion off")
    page.get_by_text("Simulated world and detector").click()
    page.get_by_label("Detector", exact=True).select_option("onnx")
    press(page, "Save and restart")
    expect(page.locator("#world .error")).to_contain_text("needs a model file")
    follow(page, "Run 1")
    wait_for_state(page, "succeeded")
    expect(page.locator("h1")).to_contain_text("Synthetic")


def test_any_operator_stops_it_until_reset_and_a_viewer_only_watches(
    page, server, rig, hardware, guest
):
    open_console(page, server, rig)
    switch_on(page)
    page.keyboard.down("ArrowRight")
    wait(page, hardware.is_moving)
    bob = guest("bob", "operator")
    expect(bob.locator("#holder")).to_have_text("ada has control.")
    expect(bob.get_by_role("button", name="Follow anyone")).to_be_disabled()
    press(bob, "Stop")
    expect(page.locator("#alarms")).to_contain_text("Stopped by bob")
    expect(page.get_by_role("button", name="Switch motion on")).to_be_hidden()
    wait(page, lambda: not hardware.is_moving())
    insist(bob, "Reset")
    expect(page.locator("#mode")).to_have_text("motion off")
    insist(page, "Switch motion on")
    page.keyboard.down("ArrowRight")  # a repeat, as it is still down
    expect(page.locator("#pad")).to_have_css("--pan", "0")
    switch_on(bob, "Take over")
    expect(page.locator("#holder")).to_have_text("bob has control.")
    bob.close()
    cem = guest("cem", "viewer")
    expect(cem.locator("#detector")).to_have_text(Parade.name)
    console.sees_video(cem)
    assert cem.locator("main :is(button, input, select, #pad, img):not(.saves *)").count() == 0
    page.keyboard.press("Escape")
    expect(cem.locator("#alarms")).to_contain_text("Stopped by ada")


def test_on_a_slow_link_a_click_picks_what_was_seen_and_a_jog_ends(page, server, rig, hardware):
    with SlowLink(server, 0.2) as link, Viewer(server, rig, query="?video=0") as witness:
        sent = console.commands_of(page)
        open_console(page, server, rig, link.url)
        switch_on(page)
        page.evaluate(f"""async () => {{
            const video = {console.VIDEO};
            addEventListener("pointerup", () => (window.seen = video.frame), true);
        }}""")

        def chosen():
            return [event["track"] for event in witness.all("event") if event["kind"] == "follow"]

        def click():
            """The track that was under the pointer, and the one that the rig then followed."""
            before = len(chosen())
            page.mouse.click(*console.on_picture(page, 120, 240))
            tracks = page.evaluate("seen.tracks")
            under = [one["track"] for one in tracks if one["box"][0] < 120 < one["box"][2]]
            wait(page, lambda: chosen()[before:] or page.locator("#toast").text_content())
            return len(under) == 1 and chosen()[before:] and (under[0], chosen()[before])

        for _ in range(3):
            seen, followed = wait(page, click)
            assert followed == seen

        page.keyboard.down("a")
        witness.wait("state", mode="jogging")
        wait(page, lambda: sum(command["type"] == "jog" for command in sent) > 5)
        page.keyboard.up("a")
        wait(page, lambda: (sent[-1]["pan"], sent[-1]["tilt"]) == (0, 0))
        witness.wait("state", mode="resting", motion=True)
        wait(page, lambda: not hardware.is_moving())

        page.keyboard.down("w")
        witness.wait("state", mode="jogging")
        with link.silence():
            witness.wait("state", mode="resting")
            expect(page.locator("#veil")).to_contain_text("No link to the server")
            page.keyboard.press("Escape")  # with no socket, it goes by REST
        expect(page.locator("#alarms")).to_contain_text("Stopped by ada")
        expect(page.locator("#holder")).to_have_text("Nobody has control.")
        console.sees_video(page)
        assert not hardware.is_moving()
        page.close()


def test_on_a_phone_a_jog_ends_however_the_thumb_leaves(page, server, rig, hardware):
    page.set_viewport_size({"width": 375, "height": 667})
    sent, touch = console.commands_of(page), page.context.new_cdp_session(page)
    page.add_init_script("""window.awake = 0;
        navigator.wakeLock.request = async () => (awake++, {release: () => awake--})""")
    open_console(page, server, rig)
    switch_on(page)
    assert page.evaluate("awake") == 1
    for width, height in ((740, 360), (667, 375), (375, 667)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("[scrollY, document.documentElement.scrollWidth]") == [0, width]
        for name in ("#video", "#pad", "#stop"):
            expect(page.locator(name)).to_be_in_viewport(ratio=0.99)
        pad, stop = (page.locator(name).bounding_box() for name in ("#pad", "#stop"))
        assert pad["y"] + pad["height"] <= stop["y"] or stop["y"] + stop["height"] <= pad["y"]
    thumb = {"x": pad["x"] + pad["width"] - 8, "y": pad["y"] + pad["height"] / 2}

    def finger(kind, *points):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    for leaving in ("touchEnd", "touchCancel", "blur", "visibilitychange"):
        finger("touchStart", thumb)
        wait(page, lambda: sent[-1].get("pan", 0) > 0.8 and hardware.is_moving())
        if leaving.startswith("touch"):
            finger(leaving)
        else:
            page.evaluate(
                "(type) => document.dispatchEvent(new Event(type, {bubbles: true}))", leaving
            )
        wait(page, lambda: sent[-1]["pan"] == 0 and not hardware.is_moving())
        if not leaving.startswith("touch"):
            finger("touchEnd")
    assert hardware.mount.state().pose.pan_deg >= 0
    press(page, "Stop")
    wait(page, lambda: page.evaluate("awake") == 0)


def test_tracks_boxes_presets_and_settings(page, server, rig, hardware):
    sent = console.commands_of(page)
    open_console(page, server, rig)
    switch_on(page)

    def has_sent(kind, act):
        """The page sends nothing while its video is stale, so it may take several tries."""

        def attempt():
            act()
            page.wait_for_timeout(100)
            return [command for command in sent if command["type"] == kind]

        return wait(page, attempt)[-1]

    def drag():
        page.mouse.move(*console.on_picture(page, 300, 200))
        page.mouse.down()
        page.mouse.move(*console.on_picture(page, 200, 100))
        page.mouse.up()

    assert has_sent("follow", lambda: page.keyboard.press("n"))["track"] > 0
    assert has_sent("pick_box", drag)["box"] == pytest.approx([200, 100, 300, 200], abs=2)
    sent.clear()
    left, top, right, bottom = has_sent("pick_box", lambda: page.keyboard.press("b"))["box"]
    assert (left + right, top + bottom) == pytest.approx((640, 480))
    page.get_by_label("Preset’s name").press_sequentially(f"wasd {MARKUP}\n")
    assert has_sent("preset", lambda: press(page, f"wasd {MARKUP}"))["name"] == f"wasd {MARKUP}"
    assert "jog" not in {command["type"] for command in sent}
    page.get_by_label("Store video").check()
    expect(page.locator("#recording")).to_contain_text("storing video")
    page.get_by_text("Follow settings").click()
    page.get_by_label("Classes").fill("dog , sports ball,")
    page.get_by_label("Dead zone").fill("")
    server.api.patch(f"rigs/{rig['id']}/", json={"settings": {"smoothing": 0.9}})
    expect(page.get_by_label("Smoothing")).to_have_value("0.9")
    press(page, "Save settings")
    expect(page.get_by_label("Dead zone")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Dead zone").fill("2.5")
    press(page, "Save settings")
    expect(page.get_by_text("Saved.")).to_be_visible()
    saved = {"classes": ["dog", "sports ball"], "dead_zone_deg": 2.5, "smoothing": 0.9}
    assert saved.items() <= server.get(f"rigs/{rig['id']}/")["settings"].items()
    assert page.locator("main img").count() == 0


def test_each_fault_is_named_on_the_picture(page, server, rig, hardware):
    open_console(page, server, rig)
    veil, alarms = page.locator("#veil:visible"), page.locator("#alarms")
    hardware.detector.awake.clear()
    expect(veil).to_contain_text("The video is stale")
    hardware.detector.awake.set()
    hardware.camera.unplug()
    expect(veil).to_contain_text("The simulated camera is unplugged.")
    hardware.camera.plug()
    console.sees_video(page)
    hardware.mount.unplug()
    expect(alarms).to_contain_text("The simulated mount is unplugged.")
    hardware.mount.plug()
    expect(alarms).to_contain_text("The mount has no zero.")
    switch_on(page)
    expect(page.get_by_role("button", name="Go to zero")).to_be_disabled()
    wait(page, lambda: press(page, "Set zero here") or not alarms.text_content())
    hardware.__exit__()
    expect(veil).to_contain_text("The rig is offline")


def test_a_real_rig_comes_online_by_the_command_that_is_shown_once(page, server, rig, tmp_path):
    carry_session(page, server)
    page.goto(f"{server.url}/projects/{rig['project']}/")
    follow(page, "Rigs")
    page.get_by_label("Real rig’s name").fill("Yard")
    press(page, "Add real rig")
    expect(page.get_by_label("Command")).to_contain_text("mercek rig")
    words = shlex.split(page.get_by_label("Command").text_content())
    is_sound(page)
    follow(page, "Yard")
    expect(page.locator("#veil")).to_contain_text("The rig is offline")
    is_sound(page)
    assert words[-1] not in page.content()
    env = user_environment(MERCEK_DATA=str(tmp_path))
    with subprocess.Popen([*MERCEK, *words[1:]], env=env) as process:
        try:
            console.sees_video(page)
            expect(page.locator("#simulated")).to_be_visible()  # as it was given no devices
        finally:
            process.terminate()
