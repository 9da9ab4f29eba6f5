"""Saying the studies' sentences, and numbers, in the language of the request."""

from functools import cache
from typing import Any

from django.conf import settings
from django.utils import formats
from django.utils.translation import get_language, pgettext
from django.utils.translation.trans_real import DjangoTranslation

from webapp.language.patterns import Phrasebook


def said(text: Any) -> Any:
    """For the product's own text only. A user's could be mistaken for a phrase of ours."""
    language = get_language()
    if not isinstance(text, str) or language == settings.LANGUAGE_CODE:
        return text
    return _phrasebook(language).say(text)


def localised(number: str) -> str:
    """Respell a number that Python has formatted: "1,234.5%" is "%1.234,5" in Turkish."""
    if get_language() == settings.LANGUAGE_CODE:
        return number
    marks = [formats.get_format(f"{mark}_SEPARATOR") for mark in ("DECIMAL", "THOUSAND")]
    number = number.translate(str.maketrans(".,", "".join(marks)))
    if number.endswith("%"):
        return pgettext("percentage", "{number}%").format(number=number[:-1])
    return number


@cache
def _phrasebook(language: str) -> Phrasebook:
    catalogue = DjangoTranslation(language, "sentences", settings.LOCALE_PATHS)
    return Phrasebook(dict(catalogue._catalog.items()), localised)  # type: ignore[attr-defined]
