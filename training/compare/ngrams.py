"""Counts of word and character n-grams.

An n-gram is a 64-bit key, so that whole arrays are counted at once: scikit-learn's vectorisers
build a string for each, which took most of a recipe's time.
"""

import zlib
from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from moodwire.posts.texts import to_codes
from moodwire.training.compare.documents import Classes, Document, Stage

Keys = NDArray[np.uint64]
Unit = Literal["words", "pairs", "characters"]
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Grams(NamedTuple):
    """The n-grams of many posts, in reading order, each with the number of its post."""

    keys: Keys
    posts: NDArray[np.int32]

    @classmethod
    def of_words(cls, posts: Sequence[Sequence[str]]) -> "Grams":
        keys = map(zlib.crc32, map(str.encode, chain.from_iterable(posts)))
        return cls(np.fromiter(keys, np.uint64), _post_numbers(posts))

    @classmethod
    def of_characters(cls, posts: Sequence[str]) -> "Grams":
        return cls(to_codes("".join(posts)).astype(np.uint64), _post_numbers(posts))

    def runs(self, length: int) -> "Grams":
        """Every `length` neighbours within a post, as one n-gram."""
        count = max(len(self.keys) - length + 1, 0)
        keys = self.keys[:count]
        for offset in range(1, length):
            keys = keys * _MIXER + self.keys[offset : offset + count]
        whole = self.posts[:count] == self.posts[length - 1 :]
        return Grams(keys[whole], self.posts[:count][whole])


def places_in(known: Keys, keys: Keys) -> NDArray[np.intp]:
    """Each key's place among the sorted `known`; `len(known)` if it is not there."""
    # Sorting first is faster than searching at random.
    distinct, inverse = np.unique(keys, return_inverse=True)
    places = np.searchsorted(known, distinct)
    places[np.append(known, np.uint64(0))[places] != distinct] = len(known)
    return places[inverse]


def count_matrix(
    posts: NDArray[np.int32], columns: NDArray[np.intp], shape: tuple[int, int]
) -> sparse.csr_matrix:
    return sparse.csr_matrix((np.ones(len(posts)), (posts, columns)), shape)


class NGrams(Stage):
    """A column for each n-gram that at least `min_posts` training posts hold."""

    def __init__(self, unit: Unit, lengths: tuple[int, int], min_posts: int) -> None:
        self.unit = unit
        self.lengths = lengths
        self.min_posts = min_posts

    def fit_transform(
        self, documents: Sequence[Document], classes: Classes | None = None
    ) -> sparse.csr_matrix:
        units, blocks = self._units(documents), []
        self.known_: dict[int, Keys] = {}
        for length in range(self.lengths[0], self.lengths[1] + 1):
            grams = units.runs(length)
            keys, columns = np.unique(grams.keys, return_inverse=True)
            counts = count_matrix(grams.posts, columns, (len(documents), len(keys)))
            common = np.bincount(counts.indices, minlength=len(keys)) >= self.min_posts
            self.known_[length] = keys[common]
            blocks.append(counts[:, common])
        return _side_by_side(blocks, len(documents))

    def transform(self, documents: Sequence[Document]) -> sparse.csr_matrix:
        units, blocks = self._units(documents), []
        for length, known in self.known_.items():
            grams = units.runs(length)
            columns = places_in(known, grams.keys)
            found = columns < len(known)
            blocks.append(
                count_matrix(grams.posts[found], columns[found], (len(documents), len(known)))
            )
        return _side_by_side(blocks, len(documents))

    def _units(self, documents: Sequence[Document]) -> Grams:
        if self.unit == "characters":
            return Grams.of_characters([f" {' '.join(one.words)} " for one in documents])
        return Grams.of_words([getattr(one, self.unit) for one in documents])


def _side_by_side(blocks: list[sparse.csr_matrix], posts: int) -> sparse.csr_matrix:
    # scikit-learn refuses a matrix without columns, which a few short posts can leave.
    return sparse.hstack([*blocks, sparse.csr_matrix((posts, 1))], format="csr")


def _post_numbers(posts: Sequence[Sequence[str]]) -> NDArray[np.int32]:
    return np.repeat(np.arange(len(posts), dtype=np.int32), [len(post) for post in posts])
