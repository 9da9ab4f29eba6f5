"""Saying the studies' sentences, and numbers, in the language of the request."""

from functools import cache
from types import SimpleNamespace
from typing import Any

from django.conf import settings
from django.http import parse_cookie
from django.utils import formats
from django.utils.translation import get_language, get_language_from_request, pgettext
from django.utils.translation.trans_real import DjangoTranslation

from webapp.language.patterns import Phrasebook

_TURKISH_CASES = str.maketrans("iİıI", "İiIı")


def is_english() -> bool:
    """Then all is said already, and a long list need not be gone through."""
    return get_language() == settings.LANGUAGE_CODE


def language_of(cookie: str, accept_language: str) -> str:
    """What these headers ask for, where no middleware has seen them: a websocket, for one."""
    headers = {"HTTP_ACCEPT_LANGUAGE": accept_language}
    request: Any = SimpleNamespace(COOKIES=parse_cookie(cookie), META=headers)
    return get_language_from_request(request)


def said(text: Any) -> Any:
    """For the product's own text only. A user's could be mistaken for a phrase of ours."""
    language = get_language()
    if not isinstance(text, str) or language == settings.LANGUAGE_CODE:
        return text
    return _phrasebook(language).say(text)


def in_any_language(text: str) -> set[str]:
    """For finding again what was given a name of ours, in whichever language that was."""
    others = (code for code, _ in settings.LANGUAGES if code != settings.LANGUAGE_CODE)
    return {text, *(_phrasebook(code).say(text) for code in others)}


def term(key: str, group: str) -> str:
    """The name of a key that `terms.KEYS` has in that group. Any other stays as it is."""
    return key if is_english() or not key else pgettext(group, key)


def lowered(text: str) -> str:
    """Our own phrase, said and in lower case."""
    if is_english():
        return text.lower()
    text = said(text)
    return _swap_case(text[0]) + text[1:] if text[:2].istitle() else text


def _swap_case(letter: str) -> str:
    is_special = get_language() == "tr" and ord(letter) in _TURKISH_CASES
    return letter.translate(_TURKISH_CASES) if is_special else letter.swapcase()


def localised(number: str) -> str:
    """Respell a number that Python has formatted: "1,234.5%" is "%1.234,5" in Turkish."""
    number = number.translate(_marks(get_language()))
    if number.endswith("%"):
        return pgettext("percentage", "{number}%").format(number=number[:-1])
    return number


@cache
def _marks(language: str) -> dict[int, int]:
    marks = (formats.get_format(f"{mark}_SEPARATOR", language) for mark in ("DECIMAL", "THOUSAND"))
    return str.maketrans(".,", "".join(marks))


@cache
def _phrasebook(language: str) -> Phrasebook:
    catalogue = DjangoTranslation(language, "sentences", settings.LOCALE_PATHS)
    entries = dict(catalogue._catalog.items())  # type: ignore[attr-defined]
    return Phrasebook(entries, localised, _swap_case)
