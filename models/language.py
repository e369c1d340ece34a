"""Which language a post is in, from evidence that is summed word by word.

A word's log-probability in each language is the sum of table rows: one for each of its letter
n-grams, and one for the whole word if our corpora know it. `training/languages.py` builds the
table from langdetect's profiles.
"""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.posts.lookup import (
    ABSENT,
    LINE_END,
    SPACE,
    Codes,
    Table,
    extend,
    find,
    table_of_lines,
)

PROFILES = Path(__file__).with_name("languages.npz")
UNDETERMINED = "und"
# Column 0 is UNDETERMINED. The last two are counts, which can be summed just as evidence is.
COLUMNS = 64
LETTERS, EMOJI = COLUMNS - 2, COLUMNS - 1
LONGEST_GRAM = 3
GRAM_STEPS_PER_NAT = 4
_WORD_STEPS_PER_NAT = 2
# A word counts only so much against a language: names and borrowed words occur in all of them.
_NATS_PER_WORD, _NATS_PER_LETTER = 3.0, 0.6
_TRUST_IN_UNKNOWN_WORD = 0.7
_NATS_PER_UNKNOWN_LETTER = 10
# Other scripts say more in fewer letters, and seldom turn up in a Latin post by chance.
_LAST_LATIN_LETTER, _WEIGHT_OF_OTHER_LETTERS = 0x1EFF, 6
_FIRST_GREEK_LETTER, _FIRST_LATIN_ADDITION = 0x370, 0x1E00
_NATS_PER_TAG = 15
_LETTERS_IN_SHORT_POST = 20


class LanguageDetector:
    def __init__(self, path: Path = PROFILES) -> None:
        with np.load(path) as stored:
            self.languages: list[str] = stored["languages"].tolist()
            self._prior = stored["prior"] * np.float32(_WORD_STEPS_PER_NAT)
            self._rows = stored["rows"]
            self._grams = table_of_lines(stored["grams"].tobytes().decode())
        self._names = np.array(self.languages, object)
        self._columns = {language: column for column, language in enumerate(self.languages)}

    def weigh(self, lines: Codes) -> NDArray[np.int8]:
        """A row of evidence for each cleaned line."""
        is_letter = np.strings.isalpha(lines.view("U1"))
        return _weigh(self._grams, self._rows, len(self.languages), lines, is_letter)

    def decide(self, evidence: NDArray[np.int32], tags: Sequence[str | None] | None) -> list[str]:
        """The language of each post, given its summed evidence and the platform's tag."""
        scores = evidence[:, : len(self.languages)].astype(np.float32) + self._prior
        letters = evidence[:, LETTERS]
        if tags is None or not any(tags):
            return list(self._names[scores.argmax(axis=1) * (letters > 0)])
        numbers = {tag: number for number, tag in enumerate(set(tags))}
        number = np.fromiter(map(numbers.__getitem__, tags), np.intp, len(tags))
        named = [language_of_tag(tag) for tag in numbers]
        tagged = np.array([name != UNDETERMINED for name in named])[number]
        column = np.array([self._columns.get(name, 0) for name in named])[number]
        scores[np.arange(len(scores)), column] += tagged * (_NATS_PER_TAG * _WORD_STEPS_PER_NAT)
        best = scores.argmax(axis=1) * (letters > 0)
        follow_tag = tagged & ((letters <= _LETTERS_IN_SHORT_POST) | (best == column))
        return list(np.where(follow_tag, np.array(named, object)[number], self._names[best]))


@functools.cache
def shipped_detector() -> LanguageDetector:
    return LanguageDetector()


def language_of_tag(tag: str | None) -> str:
    """`nl-BE` is Dutch. X's placeholders, and whatever is no language code, say nothing."""
    code = (tag or "").strip().lower().replace("_", "-").partition("-")[0]
    is_code = len(code) == 2 and code.isascii() and code.isalpha()
    return code if is_code else UNDETERMINED


@njit(cache=True, nogil=True)
def _weigh(
    grams: Table, rows: NDArray[np.int8], languages: int, codes: Codes, is_letter: NDArray[np.bool_]
) -> NDArray[np.int8]:
    evidence = np.zeros((np.count_nonzero(codes == LINE_END), COLUMNS), np.int8)
    line_total = np.zeros(COLUMNS, np.float32)
    word_total = np.zeros(COLUMNS, np.int32)
    line = start = 0
    for at in range(len(codes)):
        if is_letter[at]:
            continue
        if start < at:
            known = _sum_rows(grams, rows, codes[start:at], word_total)
            steps = np.float32(_WORD_STEPS_PER_NAT * (1 if known else _TRUST_IN_UNKNOWN_WORD))
            letters = _count_letters(codes[start:at])
            best = word_total[:languages].max()
            floor = np.float32(-_NATS_PER_WORD - _NATS_PER_LETTER * letters)
            for column in range(languages):
                nats = np.float32(word_total[column] - best) / np.float32(GRAM_STEPS_PER_NAT)
                line_total[column] += max(nats, floor) * steps
            line_total[LETTERS] += letters
        start = at + 1
        if 0x2600 <= codes[at] <= 0x27BF or 0x1F000 <= codes[at] <= 0x1FAFF:
            line_total[EMOJI] += 1
        elif codes[at] == LINE_END:
            _store(line_total, languages, evidence[line])
            line += 1
    return evidence


@njit(cache=True)
def _sum_rows(grams: Table, rows: NDArray[np.int8], word: Codes, total: NDArray[np.int32]) -> bool:
    """Sum into `total` the rows of `word`, a space on either side. Is the whole word known?"""
    total[:] = 0
    known = False
    for first in range(-1, len(word) + 1):
        key = grams.seed
        for at in range(first, len(word) + 1):
            key = extend(key, word[at] if 0 <= at < len(word) else SPACE)
            is_whole_word = first == -1 and at == len(word)
            if at - first < LONGEST_GRAM or is_whole_word:
                row = find(grams.slots, key)
                if row != ABSENT:
                    known |= is_whole_word
                    for column in range(COLUMNS):
                        total[column] += rows[row, column]
                elif at == first:
                    total[0] += _NATS_PER_UNKNOWN_LETTER * GRAM_STEPS_PER_NAT
            elif first != -1:
                break
    return known


@njit(cache=True)
def _count_letters(word: Codes) -> int:
    letters = 0
    for code in word:
        is_latin = code < _FIRST_GREEK_LETTER or _FIRST_LATIN_ADDITION <= code <= _LAST_LATIN_LETTER
        letters += 1 if is_latin else _WEIGHT_OF_OTHER_LETTERS
    return letters


@njit(cache=True)
def _store(total: NDArray[np.float32], languages: int, row: NDArray[np.int8]) -> None:
    """Move `total` into a row of bytes. Only differences between languages matter."""
    best = total[:languages].max()
    for column in range(COLUMNS):
        value = total[column] - best if column < languages else total[column]
        row[column] = np.rint(min(max(value, np.float32(-127)), np.float32(127)))
        total[column] = 0
