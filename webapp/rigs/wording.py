"""A rig's messages in a viewer's language. Between processes, and in sessions, they are English."""

import time
from typing import Any, TypeVar

from django.conf import settings
from django.utils import translation

from hardware.rig.protocol import Event, Message, Reply, State
from webapp.accounts.sockets import header
from webapp.language.speech import language_of, said

M = TypeVar("M", bound=Message)

# What only people read. A program switches on the other fields, or sends them back.
_PROSE: dict[type[Message], tuple[str, ...]] = {
    State: (
        *("notice", "camera", "mount", "detector", "notes"),
        *("camera_fault", "mount_fault", "warning"),
    ),
    Event: ("text",),
    Reply: ("detail",),
}
# A rig's text is input, and translating it holds up the event loop, on which Stops travel. So it
# stays English if it is longer than any of ours, or while translating has had its share of time.
_MOST_FULL_STOPS = 16
_SHARE, _BURST_S = 0.05, 0.05


class _Ration:
    def __init__(self) -> None:
        self._earned_by_s = 0.0  # when the time that has been spent will be within the share

    def said(self, text: str) -> str:
        now_s, began_s = time.monotonic(), time.thread_time()
        is_spent = (self._earned_by_s - now_s) * _SHARE > _BURST_S
        if is_spent or sum(map(text.count, ".?!")) > _MOST_FULL_STOPS:
            return text
        text = said(text)
        self._earned_by_s = max(self._earned_by_s, now_s) + (time.thread_time() - began_s) / _SHARE
        return text


_ration = _Ration()


def learn(scope: dict[str, Any]) -> str:
    """The language that a socket asks for, with its catalogues read. Keep it off the event loop."""
    language = language_of(header(scope, "cookie"), header(scope, "accept-language"))
    with translation.override(language):
        said("")
    return language


def worded(message: M, language: str) -> M:
    if language == settings.LANGUAGE_CODE or not (names := _PROSE.get(type(message))):
        return message
    with translation.override(language):
        said("")  # reading a catalogue is not charged to the ration
        return message.model_copy(update={name: _said(getattr(message, name)) for name in names})


def _said(text: str | list[str]) -> str | list[str]:
    return _ration.said(text) if isinstance(text, str) else list(map(_ration.said, text))
