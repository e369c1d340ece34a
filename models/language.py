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
    find_all,
    table_of_lines,
)
from moodwire.posts.memory import aligned_copy, prefetch
from moodwire.posts.wire import fields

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
_TENTHS_OF_TRUST_IN_UNKNOWN_WORD = 7
_NATS_PER_UNKNOWN_LETTER = 10
# Other scripts say more in fewer letters, and seldom turn up in a Latin post by chance.
_LAST_LATIN_LETTER, _WEIGHT_OF_OTHER_LETTERS = 0x1EFF, 6
_FIRST_GREEK_LETTER, _FIRST_LATIN_ADDITION = 0x370, 0x1E00
_NATS_PER_TAG = 15
_LETTERS_IN_SHORT_POST = 20
_ROWS_AHEAD = 24


class LanguageDetector:
    def __init__(self, path: Path = PROFILES) -> None:
        with np.load(path) as stored:
            self.languages: list[str] = stored["languages"].tolist()
            self._prior = stored["prior"] * np.float32(_WORD_STEPS_PER_NAT)
            self._rows = aligned_copy(stored["rows"], np.int8)
            self._grams = table_of_lines(stored["grams"].tobytes().decode())
        self._columns = {language: column for column, language in enumerate(self.languages)}

    def weigh(self, lines: Codes) -> NDArray[np.int8]:
        """A row of evidence for each cleaned line."""
        is_letter = np.strings.isalpha(lines.view("U1"))
        return _weigh(self._grams, self._rows, len(self.languages), lines, is_letter)

    def decide(self, evidence: NDArray[np.int32], tags: Sequence[str | None] | None) -> list[str]:
        """The language of each post, given its summed evidence and the platform's tag."""
        tags = tags or [None] * len(evidence)
        numbers = {tag: number for number, tag in enumerate(set(tags))}
        # A tag may name a language that has no column, so the tags' names follow the columns'.
        named = [language_of_tag(tag) for tag in numbers]
        columns = [-1 if name == UNDETERMINED else self._columns.get(name, 0) for name in named]
        number = np.fromiter(map(numbers.__getitem__, tags), np.intp, len(tags))
        chosen = _choose(evidence, self._prior, number, np.array(columns, np.intp))
        return list(map([*self.languages, *named].__getitem__, chosen.tolist()))


@functools.cache
def shipped_detector() -> LanguageDetector:
    return LanguageDetector()


def language_of_tag(tag: str | None) -> str:
    """`nl-BE` is Dutch. Only two-letter codes count: `eng` must not get an English post skipped."""
    code = fields.language(tag)
    return code if code and len(code) == 2 else UNDETERMINED


@njit(cache=True, nogil=True)
def _choose(
    evidence: NDArray[np.int32],
    prior: NDArray[np.float32],
    tags: NDArray[np.intp],
    column_of_tag: NDArray[np.intp],
) -> NDArray[np.intp]:
    """Each post's column; or, counted on from the last of those, its tag. -1 is no tag's column."""
    chosen = np.empty(len(evidence), np.intp)
    for post in range(len(evidence)):
        tagged, letters = column_of_tag[tags[post]], evidence[post, LETTERS]
        best, highest = 0, np.float32(-np.inf)
        for column in range(len(prior) if letters else 0):
            score = np.float32(evidence[post, column]) + prior[column]
            if column == tagged:
                score += np.float32(_NATS_PER_TAG * _WORD_STEPS_PER_NAT)
            if score > highest:
                best, highest = column, score
        follows_tag = tagged >= 0 and (letters <= _LETTERS_IN_SHORT_POST or best == tagged)
        chosen[post] = len(prior) + tags[post] if follows_tag else best
    return chosen


@njit(cache=True, nogil=True)
def _weigh(
    grams: Table, rows: NDArray[np.int8], languages: int, codes: Codes, is_letter: NDArray[np.bool_]
) -> NDArray[np.int8]:
    evidence = np.zeros((np.count_nonzero(codes == LINE_END), COLUMNS), np.int8)
    line_total, word_total = np.zeros(COLUMNS, np.int32), np.zeros(COLUMNS, np.int32)
    found = find_all(grams.slots, _keys_of_words(grams.seed, codes, is_letter))
    line = start = letters = emoji = summed = int(np.int64(0))  # a literal compiles twice
    for at in range(len(codes)):
        if is_letter[at]:
            continue
        if start < at:
            word = codes[start:at]
            summed = _sum_rows(rows, found, summed, len(word), word_total)
            known = found[summed - 1] != ABSENT
            size = _count_letters(word)
            trust = 10 if known else _TENTHS_OF_TRUST_IN_UNKNOWN_WORD
            floor = np.int32(-(_NATS_PER_WORD + _NATS_PER_LETTER * size) * GRAM_STEPS_PER_NAT)
            best = _highest(word_total, languages)
            for column in range(len(line_total)):
                line_total[column] += max(np.int32(word_total[column] - best), floor) * trust
            letters += size
        start = at + 1
        if 0x2600 <= codes[at] <= 0x27BF or 0x1F000 <= codes[at] <= 0x1FAFF:
            emoji += 1
        elif codes[at] == LINE_END:
            _move_to_bytes(line_total, languages, evidence[line])
            evidence[line, LETTERS], evidence[line, EMOJI] = min(letters, 127), min(emoji, 127)
            line, letters, emoji = line + 1, 0, 0
    return evidence


@njit(cache=True)
def _keys_of_words(
    seed: np.uint64, codes: Codes, is_letter: NDArray[np.bool_]
) -> NDArray[np.uint64]:
    keys = np.empty((LONGEST_GRAM + 1) * len(codes) + 1, np.uint64)
    count = start = 0
    for at in range(len(codes)):
        if not is_letter[at]:
            if start < at:
                _gram_keys(seed, codes[start:at], keys[count:])
                count += _key_count(at - start)
            start = at + 1
    return keys[:count]


@njit(cache=True)
def _key_count(letters: int) -> int:
    # The whole of a one-letter word is its last trigram.
    return LONGEST_GRAM * (letters + 1) + (letters > 1)


@njit(cache=True)
def _gram_keys(seed: np.uint64, word: Codes, keys: NDArray[np.uint64]) -> None:
    """With a space on either side: first the letters, then the other grams, then the whole."""
    space = extend(seed, SPACE)
    whole = one_back = space
    two_back = seed
    count = len(word)
    for at in range(len(word) + 1):
        code = int(word[at]) if at < len(word) else SPACE
        letter, pair = extend(seed, code), extend(one_back, code)
        if at < len(word):
            keys[at] = letter
        keys[count] = pair
        keys[count + 1] = extend(two_back, code) if at else space
        count += 2
        whole, one_back, two_back = extend(whole, code), letter, pair
    keys[count] = space
    keys[count + 1] = whole


@njit(cache=True)
def _sum_rows(
    rows: NDArray[np.int8],
    found: NDArray[np.int32],
    first: int,
    letters: int,
    total: NDArray[np.int32],
) -> int:
    """Sum the rows of the word whose keys begin at `first`, and return where they end."""
    total[:] = 0
    end = first + _key_count(letters)
    for at in range(first, end):
        prefetch(rows.ctypes.data + found[min(at + _ROWS_AHEAD, len(found) - 1)] * COLUMNS)
        row = found[at]
        if row != ABSENT:
            for column in range(len(total)):
                total[column] += rows[np.uint64(row), column]
        elif at - first < letters:
            total[0] += _NATS_PER_UNKNOWN_LETTER * GRAM_STEPS_PER_NAT
    return end


@njit(cache=True)
def _count_letters(word: Codes) -> int:
    letters = 0
    for code in word:
        is_latin = code < _FIRST_GREEK_LETTER or _FIRST_LATIN_ADDITION <= code <= _LAST_LATIN_LETTER
        letters += 1 if is_latin else _WEIGHT_OF_OTHER_LETTERS
    return letters


@njit(cache=True)
def _highest(total: NDArray[np.int32], languages: int) -> np.int32:
    best: np.int32 = total[0]
    for column in range(languages):
        best = max(best, total[column])
    return best


@njit(cache=True)
def _move_to_bytes(total: NDArray[np.int32], languages: int, row: NDArray[np.int8]) -> None:
    """Only the differences between languages matter."""
    best = _highest(total, languages)
    scale = np.float32(_WORD_STEPS_PER_NAT / GRAM_STEPS_PER_NAT / 10)
    for column in range(len(total)):
        steps = np.float32(total[column] - best) * scale - np.float32(0.5)
        row[column] = np.int32(max(steps, np.float32(-127)))
        total[column] = 0
