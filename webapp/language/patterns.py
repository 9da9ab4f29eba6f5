"""Recognising a finished English sentence by the pattern that it was formatted from.

The studies know nothing of Django, and their results are stored before anyone has asked for a
language. So a catalogue maps patterns such as "{0} has {1:n} trace(s)." to translations, and the
values are read back out of the sentence when it is shown.

In a pattern, `{0}` is any text, `{0:n}` a number, `{0:list}` names that may end in "and 3 more",
and `(s)` a plural's ending. A translation writes `{0}`, or `{0!t}` for text that is itself a
phrase of the catalogue. Other text, such as a file's name, stays as it is. A phrase that is put
after a name and a space, such as "is empty.", has a translation that begins with "…" for the name.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache

SLOT = re.compile(r"\{(\d+)(?::(n|list))?\}")
FILLING = re.compile(r"\{(\d+)(!t)?\}")
MORE = "{0} and {1:n} more"

_NUMBER = r"[-+]?(?:\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?|nan|inf)%?"
_WORD = re.compile(r"(?<![\w}])[A-Za-z]+(?![\w{]|\(s\))")
_PLURAL = re.compile(r"\w*\(s\)")
_BREAK = re.compile(r"(?<=[.?!])(\s+)")
# The work grows with the square of the sentences, and longer text is a log and no message.
_MOST_CHARS, _MOST_SENTENCES, _DEEPEST = 5_000, 6, 4


class Pattern:
    def __init__(self, english: str, translation: str) -> None:
        self.english, self.translation = english, translation
        self.kinds = dict(SLOT.findall(english))
        self.ends_open = bool(re.search(r"\{\d+\}$", english))
        self.weight = len(SLOT.sub("", english))
        self.phrases = {slot for slot, is_phrase in FILLING.findall(translation) if is_phrase}

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        """Each free text ends where what follows it first fits, so nothing is tried twice."""
        runs = [""]
        pieces = SLOT.split(self.english)
        for index in range(0, len(pieces), 3):
            runs[-1] += re.escape(pieces[index]).replace(r"\(s\)", r"(?:s|\(s\))?")
            if slot := pieces[index + 1 : index + 3]:
                if slot[1] == "n":
                    runs[-1] += f"(?P<v{slot[0]}>{_NUMBER})"
                else:
                    runs.append(f"(?P<v{slot[0]}>.*?)")
        runs[-1] += r"\Z"
        return re.compile("".join(f"(?>{run})" for run in runs), re.DOTALL)

    def values(self, text: str) -> dict[str, str] | None:
        found = self._expression.match(text)
        return {name[1:]: value for name, value in found.groupdict().items()} if found else None


def _with_name(english: str, translation: str) -> tuple[str, str]:
    if not translation.startswith("…"):
        return english, translation
    return f"{{99}} {english}", f"{{99}}{translation[1:]}"


class Phrasebook:
    def __init__(
        self,
        catalogue: Mapping[str, str],
        localise: Callable[[str], str],
        swap_case: Callable[[str], str] = str.swapcase,
    ) -> None:
        """`localise` respells one English number, and `swap_case` one letter of the language."""
        self._localise, self._swap_case = localise, swap_case
        # What stays as it is must not take a sentence from a pattern that would translate it.
        entries = (_with_name(text, said) for text, said in catalogue.items() if text != said)
        self._patterns = {text: Pattern(text, said) for text, said in entries if text}
        uses = Counter(word for text in self._patterns for word in set(_WORD.findall(text)))
        self._by_rarest_word: dict[str, list[Pattern]] = defaultdict(list)
        for text, pattern in self._patterns.items():
            words = _WORD.findall(SLOT.sub("{}", _PLURAL.sub("{}", text)))
            self._by_rarest_word[min(words, key=uses.__getitem__, default="")].append(pattern)
        self._weighed = lru_cache(10_000)(self._say)

    def say(self, text: str) -> str:
        return self._weighed(text, 0)[1]

    def _say(self, text: str, depth: int) -> tuple[int, str]:
        """Its sentences are grouped in the way that leaves the least of them unrecognised."""
        if len(text) > _MOST_CHARS or depth > _DEEPEST:
            return 0, text
        pieces = [*_BREAK.split(text), ""]  # a sentence, the space after it, a sentence…
        best: dict[int, tuple[int, str]] = {len(pieces): (0, "")}
        for start in range(len(pieces) - 2, -1, -2):
            ways: list[tuple[int, str]] = []
            for end in range(start + 2, min(start + 2 * _MOST_SENTENCES, len(pieces)) + 1, 2):
                weight, said = self._in_either_case("".join(pieces[start : end - 1]), depth)
                if weight or not ways:
                    ways.append((weight + best[end][0], said + pieces[end - 1] + best[end][1]))
            best[start] = max(ways, key=lambda way: way[0])
        return best[0]

    def _in_either_case(self, text: str, depth: int) -> tuple[int, str]:
        """A phrase may have been given a capital to open a sentence, or a title have lost one."""
        written = self._recognise(text, depth)
        if not text[:1].isalpha():
            return written
        swapped = text[0].swapcase() + text[1:]
        weight, said = self._recognise(swapped, depth)
        if weight <= written[0] or said == swapped:
            return written
        is_changed = said[:1].isupper() != text[0].isupper() and not said[1:2].isupper()
        return weight, self._swap_case(said[0]) + said[1:] if is_changed else said

    def _recognise(self, text: str, depth: int) -> tuple[int, str]:
        core = text.strip()
        bare = core.removesuffix(".")  # a phrase may have been given a full stop afterwards
        words = dict.fromkeys(["", *_WORD.findall(core)])
        candidates = [one for word in words for one in self._by_rarest_word.get(word, ())]
        for pattern in sorted(candidates, key=lambda one: -one.weight):
            spelling = core if pattern.english.endswith(".") or pattern.ends_open else bare
            if (values := pattern.values(spelling)) is not None:
                inner = (self._weighed(values[slot], depth + 1)[0] for slot in pattern.phrases)
                said = self._fill(pattern, values, depth) + core[len(spelling) :]
                return pattern.weight + sum(inner), text.replace(core, said)
        return 0, text

    def _fill(self, pattern: Pattern, values: dict[str, str], depth: int) -> str:
        def value(filling: re.Match[str]) -> str:
            text, kind = values[filling[1]], pattern.kinds[filling[1]]
            if kind == "n" or (filling[2] and re.fullmatch(_NUMBER, text)):
                return self._localise(text)
            if filling[2]:
                return self._weighed(text, depth + 1)[1]
            more = self._patterns.get(MORE) if kind == "list" else None
            found = more and more.values(text)
            return self._fill(more, found, depth) if more and found else text

        return FILLING.sub(value, pattern.translation)
