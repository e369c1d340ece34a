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
from moodwire.models.vocabulary import Vocabulary
from moodwire.posts.errors import MoodwireError
from moodwire.posts.lookup import (
    ABSENT,
    LINE_END,
    SPACE,
    Codes,
    Table,
    empty_table,
    extend,
    find,
    from_codes,
    insert,
    to_codes,
)
from moodwire.posts.record import MAX_TEXT_CHARACTERS

# A chunk is at most _CHUNK_CHARACTERS and one more post, so its words always fit an empty cache.
_CHUNK_CHARACTERS = 200_000
_CACHED_WORDS = 380_000
_CACHED_PIECES = 2_000_000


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
        self._words = empty_table(_CACHED_WORDS)
        self._word_count = 0
        self._evidence = np.zeros((_CACHED_WORDS, COLUMNS), np.int8)
        self._offsets = np.zeros(_CACHED_WORDS + 1, np.int32)
        self._ids = np.zeros(_CACHED_PIECES, np.int32)

    def chunks(self, texts: Sequence[str]) -> Iterator[tuple[Pieces, NDArray[np.int32]]]:
        """The pieces and the language evidence of `texts`, in order, a bounded part at a time."""
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        if lengths.max(initial=0) > MAX_TEXT_CHARACTERS:
            raise MoodwireError(f"a text is longer than {MAX_TEXT_CHARACTERS:,} characters")
        ends = (lengths + 1).cumsum()
        start = done = 0
        while start < len(texts):
            stop = int(ends.searchsorted(done + _CHUNK_CHARACTERS)) + 1
            codes = to_codes(" ".join([*texts[start:stop], ""]))
            yield self._encode(codes, ends[start:stop] - done)
            start, done = stop, done + len(codes)

    def _encode(self, codes: Codes, ends: NDArray[np.int64]) -> tuple[Pieces, NDArray[np.int32]]:
        most_new_words = np.count_nonzero(codes <= SPACE)
        if (
            self._word_count + most_new_words > _CACHED_WORDS
            or self._offsets[self._word_count] > _CACHED_PIECES
        ):
            self._forget()
        try:
            words, word_ends, new_words = _find_words(self._words, self._word_count, codes, ends)
            if len(new_words):
                self._learn(new_words)
        except BaseException:
            # The table would otherwise name words that have no pieces.
            self._forget()
            raise
        ids, offsets, evidence = _assemble(
            words, word_ends, self._ids, self._offsets, self._evidence
        )
        return Pieces(ids, offsets), evidence

    def _learn(self, new_words: Codes) -> None:
        lines = to_codes(clean(from_codes(new_words), self._cleaning))
        ids, ends = self._vocabulary.split(lines)
        first, used = self._word_count, int(self._offsets[self._word_count])
        if used + len(ids) > len(self._ids):
            self._ids = np.resize(self._ids, used + len(ids))
        self._ids[used : used + len(ids)] = ids
        self._offsets[first + 1 : first + 1 + len(ends)] = used + ends
        self._evidence[first : first + len(ends)] = self._detector.weigh(lines)
        self._word_count += len(ends)

    def _forget(self) -> None:
        self._words.slots.fill(0)
        self._word_count = 0


@njit(cache=True, nogil=True)
def _find_words(
    table: Table, known: int, codes: Codes, ends: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.int64], Codes]:
    """Each word's number, where each post's words end, and the new words, one a line."""
    keys = np.empty(len(codes) // 2, np.uint64)
    starts = np.empty(len(codes) // 2, np.int32)
    word_ends = np.empty(len(ends), np.int64)
    count = start = post = 0
    key = table.seed
    for at in range(len(codes)):
        if codes[at] > SPACE:
            key = extend(key, codes[at])
            continue
        if start < at:
            keys[count], starts[count] = key, start
            count += 1
        key, start = table.seed, at + 1
        if start == ends[post]:
            word_ends[post] = count
            post += 1

    # A loop of its own, so that the processor can wait for several slots at once.
    words = np.empty(count, np.int32)
    new_words = np.empty(len(codes), np.uint32)
    written = 0
    for word in range(count):
        words[word] = find(table.slots, keys[word])
        if words[word] == ABSENT:
            insert(table.slots, keys[word], known)
            words[word] = known
            known += 1
            at = starts[word]
            while codes[at] > SPACE:
                new_words[written] = codes[at]
                written, at = written + 1, at + 1
            new_words[written] = LINE_END
            written += 1
    return words, word_ends, new_words[:written]


@njit(cache=True, nogil=True)
def _assemble(
    words: NDArray[np.int32],
    word_ends: NDArray[np.int64],
    word_ids: NDArray[np.int32],
    word_offsets: NDArray[np.int32],
    word_evidence: NDArray[np.int8],
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32]]:
    count = 0
    for word in words:
        count += word_offsets[word + 1] - word_offsets[word]
    ids = np.empty(count, np.int32)
    offsets = np.zeros(len(word_ends) + 1, np.int64)
    evidence = np.zeros((len(word_ends), COLUMNS), np.int32)
    count = first = 0
    for post in range(len(word_ends)):
        total = evidence[post]
        for word in words[first : word_ends[post]]:
            for at in range(word_offsets[word], word_offsets[word + 1]):
                ids[count] = word_ids[at]
                count += 1
            row = word_evidence[word]
            for column in range(len(row)):
                total[column] += row[column]
        offsets[post + 1] = count
        first = word_ends[post]
    return ids, offsets, evidence
