"""docs/limits.md and ml/core/limits.py say the same, and the product uses every limit."""

import re

from ml.core import limits
from tests.servers import ROOT

CONSTANTS = {k: v for k, v in vars(limits).items() if k.isupper() and k not in ("MB", "GB")}
UNITS = {"kB": 1024, "MB": limits.MB, "GB": limits.GB, "million": 10**6, "megapixels": 10**6}
SECONDS = {"minutes": 60, "hour": 3600, "hours": 3600, "day": 86400, "days": 86400}
POWERS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")


def figures(text):
    """For each number in the text, the values that it may stand for."""
    text = re.sub(
        r"(?:([0-9]) × )?10([⁰¹²³⁴-⁹]+)",
        lambda found: f"{found[1] or 1}{'0' * int(found[2].translate(POWERS))}",
        re.sub(r"`[^`]*`|\]\([^)]*\)", "", text),
    )
    for digits, word in re.findall(r"(?<!\w)([0-9][0-9,]*(?:\.[0-9]+)?)\b ?(\w*)", text):
        number = float(digits.replace(",", ""))
        yield {number * UNITS.get(word, 1), number * (UNITS | SECONDS).get(word, 1)}


def rows():
    lines = (ROOT / "docs/limits.md").read_text("utf-8").splitlines()
    table = [line for line in lines[: lines.index("## Rates")] if line.startswith("| ")]
    for line in table[1:]:
        what, limit, names = [*line.split("|")[1:], ""][:3]
        yield what.strip(), list(figures(limit)), re.findall(r"`(\w+)`", names)


def test_every_limit_has_a_row():
    assert {name for *_, names in rows() for name in names} == CONSTANTS.keys()


def test_a_row_gives_the_values_of_its_limits_and_no_others():
    for what, stated, names in rows():
        values = {CONSTANTS[name] for name in names}
        assert values <= set().union(*stated), what
        assert all(values & readings for readings in stated), what


def test_the_product_uses_every_limit():
    packages = ("hardware", "mercek", "ml", "webapp")
    files = (path for package in packages for path in (ROOT / package).rglob("*.py"))
    source = "".join(path.read_text("utf-8") for path in files)
    uses = re.findall(r"limits\.(\w+)|limits import (.*)", source)
    assert CONSTANTS.keys() - set(re.findall(r"\w+", str(uses))) == set()
