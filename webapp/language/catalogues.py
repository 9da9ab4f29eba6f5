"""`make messages`: bring the catalogues in line with the source, and compile them."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from babel.messages import Catalog, extract, mofile, pofile
from django.utils.translation.template import templatize

from webapp.language import extraction, terms

ROOT = Path(__file__).resolve().parents[2]
LOCALES = ROOT / "frontend" / "locale"
DOMAINS = ("django", "djangojs", "sentences")
# These speak only to a terminal, a log or another program.
UNSEEN = ("migrations", "management", "language", "firmware", "backup", "webapp/settings.py")
_TERMS = "webapp/language/terms.py"
_KEYWORDS = extract.DEFAULT_KEYWORDS | {"gettext_lazy": None, "gettext_noop": None}


class Found(NamedTuple):
    text: str | tuple[str, ...]
    context: str | None
    file: str
    fillings: list[str]


def found(domain: str) -> Iterator[Found]:
    if domain == "djangojs":
        for path in sorted((ROOT / "frontend/static/js").rglob("*.js")):
            yield from _marked("javascript", path.read_text("utf-8"), path)
        return
    if domain == "django":
        for group, keys in terms.KEYS.items():
            yield from (Found(key, group, _TERMS, []) for key in keys.split())
        for path in sorted((ROOT / "frontend/templates").rglob("*.html")):
            lines = templatize(path.read_text("utf-8")).splitlines()
            yield from _marked("python", "\n".join(map(str.strip, lines)), path)
    for package in ("webapp", "hardware", "ml") if domain == "sentences" else ("webapp",):
        for path in sorted((ROOT / package).rglob("*.py")):
            source, file = path.read_text("utf-8"), path.relative_to(ROOT)
            if domain == "django":
                yield from _marked("python", source, path) if "gettext" in source else ()
            elif not set(UNSEEN) & {*file.parts, file.as_posix()}:
                for text, fillings in extraction.patterns(source, package == "webapp"):
                    yield Found(text, None, file.as_posix(), fillings)
    if domain == "sentences":
        yield from _declared()
        yield from (Found(text, None, _TERMS, []) for text in terms.SENTENCES)


def _declared() -> Iterator[Found]:
    """Descriptions come from docstrings, and most parameters' titles from their names."""
    from ml.core.catalogue import studies

    for study in studies().values():
        for operation in study.operations:
            file = operation.function.__module__.replace(".", "/") + ".py"
            titles = [parameter.title for parameter in operation.parameters]
            if file.startswith(("ml/", "hardware/")):  # and not an added study
                yield from (Found(one, None, file, []) for one in (operation.description, *titles))


def _marked(syntax: str, source: str, path: Path) -> Iterator[Found]:
    keywords = {"t": None, "tn": (1, 2)} if syntax == "javascript" else _KEYWORDS
    options = {"jsx": False, "parse_template_string": True}
    for _, text, _, context in extract.extract(
        syntax, io.BytesIO(source.encode()), keywords, options=options
    ):
        yield Found(text, context, path.relative_to(ROOT).as_posix(), [])


def path_of(language: str, domain: str) -> Path:
    return LOCALES / language / "LC_MESSAGES" / f"{domain}.po"


def read(language: str, domain: str) -> Catalog:
    with path_of(language, domain).open("rb") as file:
        return pofile.read_po(file, language)


def updated(old: Catalog, domain: str) -> Catalog:
    """What the source says now, with the translations that `old` has for it."""
    new = Catalog(old.locale, project="Mercek", header_comment="", fuzzy=False)
    new.mime_headers = old.mime_headers
    for text, context, file, _ in found(domain):
        known = old.get(text, context)
        message = new.add(text, known.string if known else None, [(file, 0)], context=context)
        message.flags.clear()
    return new


def compiled(catalogue: Catalog) -> bytes:
    file = io.BytesIO()
    mofile.write_mo(file, catalogue)
    return file.getvalue()


def write(catalogue: Catalog, domain: str) -> None:
    path = path_of(str(catalogue.locale), domain)
    file = io.BytesIO()
    pofile.write_po(file, catalogue, width=0, include_lineno=False)
    path.write_bytes(file.getvalue())
    path.with_suffix(".mo").write_bytes(compiled(catalogue))


def untranslated(catalogue: Catalog) -> list[str]:
    return [
        str(one.id)
        for one in catalogue
        if one.id and not (one.string if isinstance(one.string, str) else all(one.string or [""]))
    ]


if __name__ == "__main__":
    for folder in LOCALES.iterdir():
        for name in DOMAINS:
            current = updated(read(folder.name, name), name)
            write(current, name)
            print(f"{path_of(folder.name, name)}: {len(untranslated(current))} to translate")
