"""Cuts a post that names several brands into a passage for each place where it names one."""

import re
from collections.abc import Sequence

# What may stand between the brands of a list, who then share a passage.
_LIST = re.compile(
    r"(?:[\s,/&+]|&amp;|\b(?:and|or|nor|en|of|und|oder|et|ou|y|o|ve|veya)\b)*+", re.I
)
# Where the talk turns from one brand to the next, from the surest sign to the weakest.
_TURNS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"\s(?=(?:but|whereas|while|unlike|than|however|instead|maar|terwijl|aber|während|mais"
        r"|tandis|pero|mientras|ama|fakat|ancak)\b)",
        r"[.!?…;]\s|\n",
        r"[,:]\s|\s[-–—|]+\s",
        r"\s(?=(?:and|en|und|et|y|ve)\s)",
        r"\s",
    )
]


def find_turn(gap: str) -> int | None:
    """Where the text between two brands passes from the first to the second; None in a list."""
    if _LIST.fullmatch(gap):
        return None
    for turn in _TURNS:
        if places := [found.end() for found in turn.finditer(gap)]:
            return places[(len(places) - 1) // 2]
    return 0


def cut(text: str, spans: Sequence[tuple[int, int]]) -> tuple[list[str], list[int]]:
    """The passages, which add up to `text`, and the passage of each span. Spans are in order."""
    passages: list[str] = []
    homes = []
    start, reached = 0, spans[0][1]
    for left, right in spans:
        turn = find_turn(text[reached:left])
        if turn is not None:
            passages.append(text[start : reached + turn])
            start = reached + turn
        homes.append(len(passages))
        reached = max(reached, right)
    return [*passages, text[start:]], homes
