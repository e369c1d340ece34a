"""Cuts a post that names several brands into a passage for each place where it names one."""

import re
from collections.abc import Sequence

_AND = "and|en|und|et|y|ve"
_OR = "or|nor|of|oder|ou|o|veya"
_BUT = (
    "but|whereas|while|unlike|than|however|instead|maar|dan|terwijl|aber|während|mais|tandis"
    "|pero|mientras|ama|fakat|ancak"
)
# What may stand between the brands of a list, who then share a passage.
_LIST = re.compile(rf"(?:&amp;|[\s,/&+]|\b(?:{_AND}|{_OR})\b)*+", re.IGNORECASE)
# Talk stays with a brand until the sentence, or the contrast, that brings in the next one.
_LAST_BREAK = re.compile(rf"(?s:.*)(?:[.!?…;]\s|\n|\s(?=(?:{_BUT})\b))", re.IGNORECASE)
# Failing that, the middle one of these, from the surest sign to the weakest.
_PAUSES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (r"[,:]\s|\s[-–—|]+\s", rf"\s(?=(?:{_AND})\s)", r"\s")
]


def _find_turn(gap: str) -> int | None:
    """Where the text between two brands passes from the first to the second; None in a list."""
    if _LIST.fullmatch(gap):
        return None
    if found := _LAST_BREAK.match(gap):
        return found.end()
    for pause in _PAUSES:
        if places := [found.end() for found in pause.finditer(gap)]:
            return places[(len(places) - 1) // 2]
    return 0


def cut(text: str, spans: Sequence[tuple[int, int]]) -> tuple[list[str], list[int]]:
    """The passages, which add up to `text`, and the passage of each span. Spans are in order."""
    passages: list[str] = []
    homes = []
    start, reached = 0, spans[0][1]
    for left, right in spans:
        turn = _find_turn(text[reached:left])
        if turn is not None:
            passages.append(text[start : reached + turn])
            start = reached + turn
        homes.append(len(passages))
        reached = max(reached, right)
    return [*passages, text[start:]], homes
