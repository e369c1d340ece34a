"""Which language a post is in, from evidence that is summed word by word.

A word's log-probability in each language is the sum of table rows: for each letter and for its end,
that of the longest n-gram that ends there; and one for the whole word if our corpora know it.
`training/languages.py` builds the table from langdetect's profiles.
"""

import functools
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.models.vectors import add_row, filled, store
from moodwire.posts.lookup import ABSENT, Table, extend, find, find_all, table_of_lines
from moodwire.posts.memory import aligned_copy, prefetch
from moodwire.posts.texts import LINE_END, SPACE, Codes
from moodwire.posts.wire import fields

PROFILES = Path(__file__).with_name("languages.npz")
UNDETERMINED = "und"
# Arrays name a language by its place here. A tag may name one that the table has no column for.
LANGUAGES = (UNDETERMINED, *map("".join, product(ascii_lowercase, repeat=2)))
_NUMBERS = {language: number for number, language in enumerate(LANGUAGES)}
# Column 0 is UNDETERMINED. The last two are counts, which can be summed just as evidence is.
COLUMNS = 64
LETTERS, EMOJI = COLUMNS - 2, COLUMNS - 1
LONGEST_GRAM = 3
GRAM_STEPS_PER_NAT = 4
_WORD_STEPS_PER_NAT = 2
# A word counts only so much against a language: names and borrowed words occur in all of them.
_NATS_PER_WORD, _NATS_PER_LETTER = 3.0, 0.6
_TENTHS_OF_TRUST_IN_UNKNOWN_WORD = 7
STEPS_PER_UNKNOWN_LETTER = 10 * GRAM_STEPS_PER_NAT
# Other scripts say more in fewer letters, and seldom turn up in a Latin post by chance.
_LAST_LATIN_LETTER, _WEIGHT_OF_OTHER_LETTERS = 0x1EFF, 6
_FIRST_GREEK_LETTER, _FIRST_LATIN_ADDITION = 0x370, 0x1E00
_NATS_PER_TAG = 15
_LETTERS_IN_SHORT_POST = 20
_ROWS_BESIDE_LETTERS = 3  # for a word's start, its end, and the whole of it
_ROWS_AHEAD = 24
_A, _LOWER_CASE, _LAST_ASCII = ord("a"), 0x20, 0x7F

Languages = NDArray[np.int64]


class LanguageDetector:
    def __init__(self, path: Path = PROFILES) -> None:
        with np.load(path) as stored:
            self.languages: list[str] = stored["languages"].tolist()
            self._prior = stored["prior"] * np.float32(_WORD_STEPS_PER_NAT)
            self._rows = aligned_copy(stored["rows"], np.int8)
            self._grams = table_of_lines(stored["grams"].tobytes().decode())
        self._numbers = np.array([_NUMBERS[language] for language in self.languages])
        self._columns = np.zeros(len(LANGUAGES), np.int64)
        self._columns[self._numbers] = range(len(self.languages))

    def weigh(self, lines: Codes) -> NDArray[np.int8]:
        """A row of evidence for each cleaned line."""
        # NumPy's own test is slow, and most characters are ASCII.
        is_letter, others = (lines | _LOWER_CASE) - _A < len(ascii_lowercase), lines > _LAST_ASCII
        is_letter[others] = np.strings.isalpha(lines[others].view("U1"))
        return _weigh(self._grams, self._rows, len(self.languages), lines, is_letter)

    def decide(self, evidence: NDArray[np.int32], tagged: Languages) -> Languages:
        """The language of each post, given its summed evidence and the one that its tag names."""
        return _choose(evidence, self._prior, tagged, self._columns, self._numbers)


@functools.cache
def shipped_detector() -> LanguageDetector:
    return LanguageDetector()


def language_of_tag(tag: str | None) -> str:
    """`nl-BE` is Dutch. Only two-letter codes count: `eng` must not get an English post skipped."""
    code = fields.language(tag)
    return code if code and len(code) == 2 else UNDETERMINED


def languages_of_tags(tags: Sequence[str | None]) -> Languages:
    numbers = {tag: _NUMBERS[language_of_tag(tag)] for tag in set(tags)}
    return np.fromiter(map(numbers.__getitem__, tags), np.int64, len(tags))


def names_of(languages: Languages) -> list[str]:
    return list(map(LANGUAGES.__getitem__, languages.tolist()))


@njit(cache=True, nogil=True)
def _choose(
    evidence: NDArray[np.int32],
    prior: NDArray[np.float32],
    tags: Languages,
    column_of_language: NDArray[np.int64],
    language_of_column: Languages,
) -> Languages:
    chosen = np.empty(len(evidence), np.int64)
    for post in range(len(evidence)):
        tagged = column_of_language[tags[post]] if tags[post] else -1
        letters = evidence[post, LETTERS]
        best, highest = 0, np.float32(-np.inf)
        for column in range(len(prior) if letters else 0):
            score = np.float32(evidence[post, column]) + prior[column]
            if column == tagged:
                score += np.float32(_NATS_PER_TAG * _WORD_STEPS_PER_NAT)
            if score > highest:
                best, highest = column, score
        follows_tag = tagged >= 0 and (letters <= _LETTERS_IN_SHORT_POST or best == tagged)
        chosen[post] = tags[post] if follows_tag else language_of_column[best]
    return chosen


@njit(cache=True, nogil=True)
def _weigh(
    grams: Table, rows: NDArray[np.int8], languages: int, codes: Codes, is_letter: NDArray[np.bool_]
) -> NDArray[np.int8]:
    evidence = np.zeros((np.count_nonzero(codes == LINE_END), COLUMNS), np.int8)
    line_total, word_total = np.zeros(COLUMNS, np.int32), np.zeros(COLUMNS, np.int32)
    found = _find_rows(grams, codes, is_letter)
    line = start = letters = emoji = summed = int(np.int64(0))  # a literal compiles twice
    for at in range(len(codes)):
        if is_letter[at]:
            continue
        if start < at:
            word = codes[start:at]
            _sum_rows(rows, found, summed, len(word), word_total)
            summed += len(word) + _ROWS_BESIDE_LETTERS
            known = found[summed - 1] != ABSENT or len(word) == 1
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
def _find_rows(grams: Table, codes: Codes, is_letter: NDArray[np.bool_]) -> NDArray[np.int32]:
    """The rows of each word in turn, with ABSENT for an unknown letter or whole."""
    slots, seed = grams
    # For each row, the key of its longest n-gram, and of two shorter ones to fall back on.
    keys = np.empty((LONGEST_GRAM, 2 * len(codes) + _ROWS_BESIDE_LETTERS), np.uint64)
    count = length = 0
    whole = letter = pair = space = extend(seed, SPACE)
    for at in range(len(codes)):
        if not (is_letter[at] or length):
            continue
        if not length:
            keys[0, count], keys[1, count], whole, letter = space, 0, space, space
            count += 1
        code = int(np.int64(codes[at])) if is_letter[at] else SPACE
        triple, pair, letter = extend(pair, code), extend(letter, code), extend(seed, code)
        keys[0, count], keys[1, count], keys[2, count] = triple if length else pair, pair, letter
        whole, count, length = extend(whole, code), count + 1, length + 1
        if not is_letter[at]:
            # The whole of a one-letter word is its last trigram, and counts once.
            keys[0, count], keys[1, count] = whole if length > 2 else seed, 0
            count, length = count + 1, 0
    rows = find_all(slots, keys[0, :count])
    for at in range(count):
        if rows[at] == ABSENT and keys[1, at]:
            rows[at] = find(slots, keys[1, at])
            if rows[at] == ABSENT:
                rows[at] = find(slots, keys[2, at])
    return rows


@njit(cache=True)
def _sum_rows(
    rows: NDArray[np.int8],
    found: NDArray[np.int32],
    first: int,
    letters: int,
    total: NDArray[np.int32],
) -> None:
    """Sum the rows of the word whose own begin at `first`."""
    summed, unknown = filled(np.int32(0), COLUMNS), 0
    for at in range(first, first + letters + _ROWS_BESIDE_LETTERS):
        prefetch(rows.ctypes.data + found[min(at + _ROWS_AHEAD, len(found) - 1)] * COLUMNS)
        row = found[at]
        if row != ABSENT:
            summed = add_row(summed, rows, row * COLUMNS, 1)
        elif at - first <= letters:
            unknown += 1
    store(summed, total, 0)
    total[0] += unknown * STEPS_PER_UNKNOWN_LETTER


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
