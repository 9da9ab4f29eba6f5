"""Judging a page as it stands: axe-core's findings, and whether it fits a phone."""

import os
from functools import cache
from pathlib import Path

from tests.servers import ROOT, require

PHONE = {"width": 375, "height": 740}
_AUDIT = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`)"""
_FITS = "() => document.documentElement.scrollWidth <= innerWidth"


@cache
def _axe():
    script = ROOT / "node_modules/axe-core/axe.min.js"
    require(script.exists(), "axe-core is not installed; `npm ci` installs it")
    return script.read_text("utf-8")


def findings(page):
    """axe-core's serious ones, at the page's present size and colours."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe())
    return page.evaluate(_AUDIT)


def is_sound(page):
    """Wide and light, then narrow and dark. Pictures go into the folder that SCREENSHOTS names."""
    wide = page.viewport_size
    for size, scheme in ((wide, "light"), (PHONE, "dark")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function(_FITS, timeout=10_000)
        assert findings(page) == [], f"{page.url}, {scheme}"
        if folder := os.environ.get("SCREENSHOTS"):
            page.wait_for_timeout(500)  # for plots to be drawn again
            name = "".join(letter if letter.isalnum() else "-" for letter in page.title())
            page.screenshot(path=Path(folder) / f"{name}{scheme}.png", full_page=True)
    page.set_viewport_size(wide)
    page.emulate_media(color_scheme="light")
