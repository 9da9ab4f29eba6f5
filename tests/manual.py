"""The examples that the manual prints."""

import re

from tests.servers import ROOT

DOCS = ROOT / "docs"


def example(page, language):
    (code,) = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    return code
