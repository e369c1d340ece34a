"""Posts with what the network should say about each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.reader import read_batches, read_labelled
from moodwire.posts.files.rows import Row
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import LABELS, Post


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    tags: list[str | None]
    targets: NDArray[np.float32]  # a probability for each of LABELS

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def classes(self) -> NDArray[np.intp]:
        """Each post's likeliest label, as an index into LABELS."""
        classes: NDArray[np.intp] = self.targets.argmax(axis=1)
        return classes

    def take(self, rows: NDArray[np.intp]) -> "Corpus":
        return Corpus(
            [self.texts[row] for row in rows], [self.tags[row] for row in rows], self.targets[rows]
        )

    def split(self, share: float, seed: int) -> tuple["Corpus", "Corpus"]:
        """The rest, and about `share` of each class. Equal texts stay on one side."""
        random = np.random.default_rng(seed)
        held: set[str] = set()
        for label in np.unique(self.classes):
            texts = list(dict.fromkeys(self.take(np.flatnonzero(self.classes == label)).texts))
            count = min(max(1, round(share * len(texts))), len(texts) - 1)
            held.update(texts[row] for row in random.permutation(len(texts))[:count])
        is_held = np.array([text in held for text in self.texts])
        return self.take(np.flatnonzero(~is_held)), self.take(np.flatnonzero(is_held))

    @staticmethod
    def join(parts: Sequence["Corpus"]) -> "Corpus":
        return Corpus(
            [text for part in parts for text in part.texts],
            [tag for part in parts for tag in part.tags],
            np.concatenate([part.targets for part in parts]),
        )


def read_corpus(paths: Iterable[Path], options: ReadSettings) -> Corpus:
    return corpus_of([row for path in paths for row in read_labelled(path, options)])


def corpus_of(rows: Sequence[Row]) -> Corpus:
    classes = np.array([LABELS.index(row.label) for row in rows], np.intp)
    return Corpus(
        [row.post.text for row in rows],
        [row.post.lang for row in rows],
        np.eye(len(LABELS), dtype=np.float32)[classes],
    )


def read_posts(paths: Iterable[Path], options: ReadSettings) -> list[Post]:
    return [post for path in paths for batch in read_batches(path, options) for post in batch.posts]


def with_classes(corpus: Corpus, classes: int | None, fewest: int, use: str = "training") -> Corpus:
    """The rows that a model of this many classes learns from, each class having `fewest` texts."""
    neutral = corpus.classes == LABELS.index("neutral")
    wanted = LABELS if classes == len(LABELS) or (not classes and neutral.any()) else LABELS[::2]
    for label in wanted:
        found = len(set(corpus.take(np.flatnonzero(corpus.classes == LABELS.index(label))).texts))
        if found < fewest:
            other = ", or pass --classes 2" if label == "neutral" else ""
            lack = (
                f"{fewest} different {label} posts, not {found}" if fewest > 1 else f"{label} posts"
            )
            raise MoodwireError(f"{use} needs {lack}; add some{other}")
    return corpus if wanted == LABELS else corpus.take(np.flatnonzero(~neutral))
