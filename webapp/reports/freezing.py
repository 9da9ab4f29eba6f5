"""A page's content without its controls, links and requests."""

from collections.abc import Callable
from html import escape
from html.parser import HTMLParser

# `data-screen` marks anything else that is of no use away from the server.
_CONTROLS = {"form", "button", "input", "select", "textarea", "noscript", "nav", "link"}
_CONTROLS |= {"progress", "restored-pictures"}
_MARKS = {"hidden", "data-live", "data-screen"}
_VOID = {"img", "input", "br", "hr", "link", "meta", "col", "wbr", "source"}

Attributes = list[tuple[str, str | None]]


def frozen(page: str, embed: Callable[[str], str | None]) -> tuple[str, str]:
    """The title and the `main` of one of our pages. `embed` makes a data URL of an address."""
    parser = _Freezer(embed)
    parser.feed(page)
    parser.close()
    return parser.title, "".join(parser.kept)


class _Freezer(HTMLParser):
    def __init__(self, embed: Callable[[str], str | None]) -> None:
        super().__init__()
        self.embed = embed
        self.title = ""
        self.kept: list[str] = []
        self.open: list[tuple[str, bool]] = []  # each enclosing tag, and whether its content stays

    @property
    def keeping(self) -> bool:
        return bool(self.open) and self.open[-1][1]

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        values = dict(attrs)
        stays = self.keeping and not _is_control(tag, values)
        if tag not in _VOID:
            self.open.append((tag, stays or tag == "main"))
        if not stays:
            return
        for name in ("href", "srcset", "loading"):
            values.pop(name, None)
        if address := values.pop("src", None):
            values |= {"src": source} if (source := self.embed(address)) else {}
        if tag == "details":
            values["open"] = ""
        spelt = "".join(f' {name}="{escape(value or "")}"' for name, value in values.items())
        self.kept.append(f"<{tag}{spelt}>")

    def handle_endtag(self, tag: str) -> None:
        while any(tag == name for name, _ in self.open):
            name, stays = self.open.pop()
            if stays and name != "main":
                self.kept.append(f"</{name}>")
            if name == tag:
                return

    def handle_data(self, data: str) -> None:
        tag = self.open[-1][0] if self.open else ""
        if self.keeping:
            self.kept.append(data if tag == "script" else escape(data, quote=False))
        elif tag == "title":
            self.title += data


def _is_control(tag: str, values: dict[str, str | None]) -> bool:
    return (
        tag in _CONTROLS
        or bool(_MARKS & values.keys())
        or "button" in (values.get("class") or "").split()
        or (tag == "script" and values.get("type") != "application/json")
    )
