"""The examples that the manual prints."""

import re

from tests.servers import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def example(page, language):
    (code,) = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    return code


def commands(page):
    """Those of `mercek` in its code blocks, less the synopses with [optional parts]."""
    blocks = re.findall(r"```\w*\n(.*?)```", page.read_text("utf-8"), re.S)
    lines = "".join(blocks).replace("\\\n", "").replace(" && ", "\n").splitlines()
    return [line for line in lines if line.startswith("mercek ") and " [" not in line]
