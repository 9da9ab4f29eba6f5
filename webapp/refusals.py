"""The body of an API error, for whichever layer has to refuse."""

from typing import Any

from webapp.language.speech import said


def refusal(sentence: str, field: str | None = None) -> dict[str, Any]:
    sentence = said(sentence)
    return {"detail": sentence, "fields": {field: sentence} if field else {}}
