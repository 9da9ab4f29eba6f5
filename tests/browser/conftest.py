import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import find_chromium, require

expect.set_options(timeout=60_000)


# For this folder only: Playwright runs an event loop, in which Django's ORM refuses to work.
@pytest.fixture(scope="package")
def profile(tmp_path_factory):
    """One browser profile for all tests. Unlike a private window, it keeps Plotly compiled."""
    program = find_chromium()
    require(program, "Chromium is not on the PATH; CHROMIUM may name it")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"), executable_path=program, args=["--disable-gpu"]
        ) as context,
    ):
        yield context


@pytest.fixture
def browser(profile):
    return profile.browser


@pytest.fixture
def page(profile):
    """Fails its test on a script error, a blocked resource or a call to another host."""
    faults = []

    def heard(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def requested(request):
        if not request.url.startswith(
            ("http://127.0.0.1:", "https://127.0.0.1:", "blob:", "data:")
        ):
            faults.append(request.url)

    page = profile.new_page()
    page.on("console", heard)
    page.on("request", requested)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    for tab in profile.pages:
        tab.close()
    profile.clear_cookies()
    assert faults == []
