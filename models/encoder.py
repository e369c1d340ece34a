"""Posts to piece ids and language evidence: the one text path of training, `score` and the stream.

Most words have been seen before, so each distinct word is cleaned, split and weighed once, and a
post is put together from the cache in compiled code.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.models.cleaning import Cleaning, clean
from moodwire.models.language import COLUMNS, LanguageDetector
from moodwire.models.shortcuts import Words, is_clean, shortcuts_for, split_words
from moodwire.models.vectors import add_row, filled, store
from moodwire.models.vocabulary import Vocabulary
from moodwire.posts.errors import MoodwireError
from moodwire.posts.lookup import ABSENT, empty_table, expect, find, insert
from moodwire.posts.memory import aligned_zeros, prefetch
from moodwire.posts.record import MAX_TEXT_CHARACTERS
from moodwire.posts.texts import Codes, Texts, from_codes, in_parts, offsets_of, to_codes

# A chunk is at most _CHUNK_CHARACTERS and one more post, with at most three words in every four
# characters. So its words always fit an empty cache.
_CHUNK_CHARACTERS = 300_000
_CACHED_WORDS = 380_000
_CACHED_PIECES = 2_000_000
_WORDS_AHEAD = 24
_IDS_AT_ONCE = 8


class Pieces(NamedTuple):
    """The piece ids of many posts, end to end. Post i has `ids[offsets[i]:offsets[i + 1]]`."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @staticmethod
    def join(parts: Sequence["Pieces"]) -> "Pieces":
        lengths = np.concatenate([[0], *(part.lengths() for part in parts)])
        return Pieces(np.concatenate([part.ids for part in parts]), lengths.cumsum())

    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def padded(self, posts: NDArray[np.intp], length: int) -> NDArray[np.int32]:
        """These posts as the rows of a matrix, filled up with zeros."""
        places = self.offsets[posts, None] + np.arange(length)
        real = places < self.offsets[posts + 1, None]
        matrix = np.zeros(places.shape, np.int32)
        matrix[real] = self.ids[places[real]]
        return matrix


class Encoder:
    """For one thread at a time."""

    def __init__(
        self, cleaning: Cleaning, vocabulary: Vocabulary, detector: LanguageDetector
    ) -> None:
        self._cleaning, self._vocabulary, self._detector = cleaning, vocabulary, detector
        self._shortcuts = shortcuts_for(cleaning)
        self._words = empty_table(_CACHED_WORDS)
        self._word_count = self._piece_count = 0
        self._evidence = aligned_zeros((_CACHED_WORDS, COLUMNS), np.int8)
        self._spans = np.zeros((_CACHED_WORDS, 2), np.int32)
        self._ids = np.zeros(_CACHED_PIECES, np.int32)

    def chunks(self, texts: Sequence[str]) -> Iterator[tuple[Pieces, NDArray[np.int32]]]:
        """The pieces and the language evidence of `texts`, in order, a bounded part at a time."""
        offsets = offsets_of(texts)
        if (offsets[1:] - offsets[:-1]).max(initial=0) > MAX_TEXT_CHARACTERS + 1:
            raise MoodwireError(f"a text is longer than {MAX_TEXT_CHARACTERS:,} characters")
        for part in in_parts(offsets, _CHUNK_CHARACTERS):
            yield self._encode(Texts.of(texts[part]))

    def _encode(self, texts: Texts) -> tuple[Pieces, NDArray[np.int32]]:
        words = split_words(texts.codes, texts.offsets[1:], self._shortcuts, self._words.seed)
        if self._word_count + len(words.keys) > _CACHED_WORDS or self._piece_count > _CACHED_PIECES:
            self._forget()
        try:
            numbers, new = _find_words(self._words.slots, self._word_count, words.keys)
            if len(new):
                self._learn(words, new)
        except BaseException:
            # The table would otherwise name words that have no pieces.
            self._forget()
            raise
        ids, offsets, evidence = _assemble(
            numbers, words.ends, self._ids, self._spans, self._evidence
        )
        return Pieces(ids, offsets), evidence

    def _learn(self, words: Words, new: NDArray[np.int32]) -> None:
        needs_cleaning, lines, others = _sort_out(words, new, self._shortcuts.letters)
        if len(others):
            lines = np.concatenate([lines, to_codes(clean(from_codes(others), self._cleaning))])
        ids, ends = self._vocabulary.split(lines)
        numbers = self._word_count + needs_cleaning.argsort(kind="stable")
        used = self._piece_count
        if (needed := used + len(ids) + _IDS_AT_ONCE) > len(self._ids):
            self._ids = np.resize(self._ids, needed)
        self._ids[used : used + len(ids)] = ids
        self._spans[numbers, 0] = used + np.concatenate([[0], ends[:-1]])
        self._spans[numbers, 1] = used + ends
        self._evidence[numbers] = self._detector.weigh(lines)
        self._word_count += len(new)
        self._piece_count += len(ids)

    def _forget(self) -> None:
        self._words.slots.fill(0)
        self._word_count = self._piece_count = 0


@njit(cache=True, nogil=True)
def _find_words(
    slots: NDArray[np.uint64], known: int, keys: NDArray[np.uint64]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each word's number in the cache, and the places of those that were not in it."""
    numbers, new = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    count = 0
    for word in range(len(keys)):
        expect(slots, keys[min(word + _WORDS_AHEAD, len(keys) - 1)])
        numbers[word] = find(slots, keys[word])
        if numbers[word] == ABSENT:
            insert(slots, keys[word], known + count)
            numbers[word], new[count] = known + count, word
            count += 1
    return numbers, new[:count]


@njit(cache=True, nogil=True)
def _sort_out(
    words: Words, new: NDArray[np.int32], letters: NDArray[np.uint16]
) -> tuple[NDArray[np.int8], Codes, Codes]:
    """Which new words need cleaning, the lines of those that do not, and of those that do."""
    lines, starts = words.lines, words.starts
    sorted_lines = np.empty((2, starts[-1]), np.uint32)
    written, groups = np.zeros(2, np.int64), np.empty(len(new), np.int8)
    for number, word in enumerate(new):
        line = lines[starts[word] : starts[word + 1]]
        groups[number] = group = 0 if is_clean(line[:-1], letters) else 1
        for at in range(len(line)):
            sorted_lines[group, written[group] + at] = line[at]
        written[group] += len(line)
    return groups, sorted_lines[0, : written[0]], sorted_lines[1, : written[1]]


@njit(cache=True, nogil=True)
def _assemble(
    words: NDArray[np.int32],
    word_ends: NDArray[np.int64],
    word_ids: NDArray[np.int32],
    word_spans: NDArray[np.int32],
    word_evidence: NDArray[np.int8],
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32]]:
    spans, count = np.empty((len(words), 2), np.int32), 0
    for place, word in enumerate(words):
        spans[place, 0], spans[place, 1] = word_spans[word, 0], word_spans[word, 1]
        count += spans[place, 1] - spans[place, 0]
    ids = np.empty(count + _IDS_AT_ONCE, np.int32)
    offsets = np.zeros(len(word_ends) + 1, np.int64)
    evidence = np.empty((len(word_ends), COLUMNS), np.int32)
    count = first = 0
    for post in range(len(word_ends)):
        total = filled(np.int32(0), COLUMNS)
        for place in range(first, word_ends[post]):
            coming = np.uint64(min(place + _WORDS_AHEAD, len(words) - 1))
            prefetch(word_evidence.ctypes.data + words[coming] * COLUMNS)
            prefetch(word_ids.ctypes.data + spans[coming, 0] * word_ids.itemsize)
            total = add_row(total, word_evidence, words[place] * COLUMNS, 1)
            # What is copied past the word's end, the next word overwrites.
            start, length = spans[place, 0], spans[place, 1] - spans[place, 0]
            for at in range(0, length, _IDS_AT_ONCE):
                some = add_row(filled(np.int32(0), _IDS_AT_ONCE), word_ids, start + at, 1)
                store(some, ids, count + at)
            count += length
        store(total, evidence, post * COLUMNS)
        offsets[post + 1], first = count, word_ends[post]
    return ids[:count], offsets, evidence
