"""Judges each place where a post names a brand from the passage around it."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from moodwire.posts.record import LABELS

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
_PAUSE = re.compile(r"[,:]\s|\s[-–—|]+\s")
_CONJUNCTION = re.compile(rf"\s(?=(?:{_AND})\s)", re.IGNORECASE)
_SPACE = re.compile(r"\s")

Floats = NDArray[np.float32]


class Passages:
    """Cuts posts between their mentions. A post's passages add up to its text.

    A clause that names several brands is mostly of one mind about them, and reads better whole.
    So its passages count only if one is positive and another negative.
    """

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.homes: list[int] = []  # the passage of each mention
        self._clause_starts: list[int] = []

    def add(self, text: str, spans: Sequence[Sequence[int]]) -> None:
        """Take a post and the start and end of its mentions, in order."""
        self._clause_starts.append(len(self.texts))
        start, reached = 0, spans[0][1]
        for left, right in spans:
            if reached < left and not _LIST.fullmatch(gap := text[reached:left]):
                turn, opens_clause = _find_turn(gap)
                self.texts.append(text[start : reached + turn])
                start = reached + turn
                if opens_clause:
                    self._clause_starts.append(len(self.texts))
            self.homes.append(len(self.texts))
            reached = max(reached, right)
        self.texts.append(text[start:])

    def judge(self, predict: Callable[[list[str]], Floats]) -> Floats:
        """A row of probabilities for each mention."""
        probabilities = predict(self.texts)
        labels, starts = probabilities.argmax(axis=1), self._clause_starts
        sizes = np.diff([*starts, len(labels)])
        positive = np.logical_or.reduceat(labels == LABELS.index("positive"), starts)
        negative = np.logical_or.reduceat(labels == LABELS.index("negative"), starts)
        rejoined = (sizes > 1) & ~(positive & negative)
        if rejoined.any():
            bounds = zip(np.array(starts)[rejoined].tolist(), sizes[rejoined].tolist(), strict=True)
            clauses = predict(["".join(self.texts[at : at + size]) for at, size in bounds])
            probabilities[rejoined.repeat(sizes)] = clauses.repeat(sizes[rejoined], axis=0)
        return probabilities[self.homes]


def _find_turn(gap: str) -> tuple[int, bool]:
    """Where the text between two brands passes to the second, and whether a clause opens there."""
    if last := _LAST_BREAK.match(gap):
        return last.end(), True
    for sign in _PAUSE, _CONJUNCTION, _SPACE:
        if places := list(sign.finditer(gap)):
            return places[(len(places) - 1) // 2].end(), sign is _PAUSE
    return 0, False
