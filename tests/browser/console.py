"""What a person does at the tracker's console, and what they see."""

import contextlib
import json

from playwright.sync_api import TimeoutError as Timeout
from playwright.sync_api import expect

from tests.browser.steps import carry_session
from tests.servers import eventually

# The page's own module, which a second import shares.
VIDEO = "(await import(document.querySelector('script[src*=console]').src)).video"


def open_console(page, server, rig, url=None):
    carry_session(page, server)
    page.goto(f"{url or server.url}/rigs/{rig['id']}/")
    sees_video(page)


def sees_video(page):
    expect(page.locator("#veil")).to_be_hidden()


def frame_on_screen(page):
    return page.evaluate(f"async () => ({{...{VIDEO}.frame, jpeg: null}})")


def on_picture(page, x, y):
    """The place on the page of a pixel in a frame that is 640 wide."""
    box = page.locator("#video").bounding_box()
    return box["x"] + x * box["width"] / 640, box["y"] + y * box["width"] / 640


def commands_of(page):
    """A growing list of what the page sends, from its next socket on."""
    commands = []

    def sent(text):
        if (message := json.loads(text))["type"] != "ack":
            commands.append(message)

    page.on("websocket", lambda socket: socket.on("framesent", sent))
    return commands


def wait(page, check):
    """Playwright hears events only while it is called."""
    return eventually(lambda: page.wait_for_timeout(10) or check())


def insist(page, name):
    """Press it until it has gone. The rig discards a command that a busy machine made late."""
    button = page.get_by_role("button", name=name, exact=True)
    expect(button).to_be_enabled()

    def has_gone():
        with contextlib.suppress(Timeout):
            button.click(timeout=10_000)
            button.wait_for(state="hidden", timeout=5000)
        return button.is_hidden()

    eventually(has_gone)


def switch_on(page, take="Take control"):
    insist(page, take)
    insist(page, "Switch motion on")
