import re

import pytest
from django.utils import translation

from webapp.language import catalogues, extraction
from webapp.language.patterns import FILLING, SLOT, Phrasebook
from webapp.language.speech import localised

BOOK = {
    "{0} has {1:n} trace(s).": "{0} dosyasında {1} iz var.",
    "{0} cannot be read: {1}.": "{0} okunamıyor: {1!t}.",
    "it is empty": "boş",
    "Left out: {0:list}.": "Dışarıda kalan: {0}.",
    "{0} and {1:n} more": "{0} ve {1} tane daha",
    "Split the line. Or buy memory.": "Hattı bölün ya da bellek alın.",
    "has no page {0:n}. Choose another.": "… dosyasında {0}. sayfa yok.",
    "{0}: {1}": "{0}: {1!t}",
    "{0} or {1}": "{0} or {1}",
    "{0}, {1}, {2}, {3}, {4} go": "{0} gider",
}


@pytest.mark.parametrize(
    ("english", "turkish"),
    [
        ("İz 1.5.dzt has 12,345 traces.", "İz 1.5.dzt dosyasında 12.345 iz var."),
        ("it is empty has 1 trace.", "it is empty dosyasında 1 iz var."),
        ("Dr. Işık's cannot be read: it is empty.", "Dr. Işık's okunamıyor: boş."),
        ("Left out: a, b and 1,200 more.", "Dışarıda kalan: a, b ve 1.200 tane daha."),
        ("Left out: {1} and $2.", "Dışarıda kalan: {1} and $2."),
        (
            "a has 2 traces. Split the line. Or buy memory. Unknown 1.5. it is empty.",
            "a dosyasında 2 iz var. Hattı bölün ya da bellek alın. Unknown 1.5. boş.",
        ),
        ("a b.pdf has no page 3. Choose another.", "a b.pdf dosyasında 3. sayfa yok."),
        ("It is empty.", "Boş."),
        ("x or y: Split the line. Or buy memory.", "x or y: Hattı bölün ya da bellek alın."),
        ("go, " * 1000 + "go on", "go, " * 1000 + "go on"),
    ],
    ids=range(10),
)
def test_a_sentence_is_translated_and_the_names_in_it_are_kept(english, turkish):
    with translation.override("tr"):
        assert Phrasebook(BOOK, localised).say(english) == turkish


def test_patterns_are_found_in_source():
    source = '''
def read(name, n):
    """Not for readers."""
    log.warning("Nor is this")
    raise InputError(f"{name} has {counted(n, 'row')}{' so far' * late}, {n / 2:.1f} each.")
'''
    assert [text for text, _ in extraction.patterns(source)] == [
        "{0} has {1:n} row(s) so far, {2:n} each.",
        "{0} has {1:n} row(s), {2:n} each.",
    ]


@pytest.mark.parametrize("domain", catalogues.DOMAINS)
def test_all_is_translated_and_compiled(domain):
    """If not, run `make messages` and fill in what it lists."""
    stored = catalogues.read("tr", domain)
    assert catalogues.untranslated(catalogues.updated(stored, domain)) == []
    compiled = catalogues.path_of("tr", domain).with_suffix(".mo").read_bytes()
    assert compiled == catalogues.compiled(stored)


def test_no_translation_asks_for_a_value_that_its_sentence_lacks():
    for message in list(catalogues.read("tr", "sentences"))[1:]:
        given = {number for number, _ in SLOT.findall(message.id)}
        assert {number for number, _ in FILLING.findall(message.string)} <= given, message.id


def unmarked_words(template):
    for hidden in (
        r"{% block width %}.*?{% endblock %}",  # its words are CSS classes
        r"{% block width %}\w*",
        r"{%\s*blocktranslate.*?endblocktranslate\s*%}|{#.*?#}|{%.*?%}|{{.*?}}",
        r"<(code|pre|kbd|script|style)\b.*?</\1>|<(\w+)[^>]* translate=\"no\".*?</\2>|&\w+;",
    ):
        template = re.sub(hidden, " ", template, flags=re.DOTALL)
    shown = re.findall(r' (?:title|alt|placeholder|aria-label|data-confirm)="([^"]*)"', template)
    text = " ".join([re.sub(r"<[^>]*>", " ", template), *shown])
    return set(re.findall(r"\b[A-Z]?[a-z]{3,}\b", text)) - {"Mercek", "xlsx"}


def test_templates_hold_no_text_that_is_not_marked_for_translation():
    templates = (catalogues.ROOT / "frontend/templates").rglob("*.html")
    words = {f"{p.parent.name}/{p.name}": unmarked_words(p.read_text("utf-8")) for p in templates}
    assert {name: found for name, found in words.items() if found} == {}
