"""Which posts are learned from and which are held out. No text is ever on both sides."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold

from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import LABELS
from moodwire.training.compare.documents import Classes, Document, documents_of
from moodwire.training.compare.settings import CompareSettings
from moodwire.training.corpus import Corpus, with_classes

log = logging.getLogger(__name__)
_FEWEST_POSTS_PER_CLASS = 3
# What a repost or a campaign's copy changes, and a classifier hardly sees.
_TRIMMINGS = re.compile(r"^rt\b:?|https?://\S+|@\w+:?")


class Labelled(NamedTuple):
    documents: list[Document]
    classes: Classes

    @classmethod
    def of(cls, corpus: Corpus) -> "Labelled":
        return cls(documents_of(corpus.texts, corpus.tags), corpus.classes)

    def take(self, rows: NDArray[np.intp]) -> "Labelled":
        return Labelled([self.documents[row] for row in rows], self.classes[rows])


class Split(NamedTuple):
    training: Labelled
    held: Labelled


def make_splits(corpus: Corpus, test: Corpus | None, settings: CompareSettings) -> list[Split]:
    if test is not None:
        corpus = _without_texts_of(test, corpus)
    if settings.classes == 2:
        corpus, test = _polar(corpus), test and _polar(test)
    if settings.sample:
        drawn = np.random.default_rng(settings.seed).permutation(len(corpus))[: settings.sample]
        corpus = corpus.take(np.sort(drawn))
    fewest = settings.folds if test is None else 1
    corpus = with_classes(corpus, settings.classes, max(fewest, _FEWEST_POSTS_PER_CLASS))
    if test is None:
        return folds_of(Labelled.of(corpus), settings.folds, settings.seed)
    neutral = LABELS.index("neutral")
    if neutral in test.classes and neutral not in corpus.classes:
        raise MoodwireError("only the test file has neutral posts; pass --classes 2 to drop them")
    if not len(test):
        raise MoodwireError("the test file has only neutral posts; leave out --classes 2")
    return [Split(Labelled.of(corpus), Labelled.of(test))]


def folds_of(posts: Labelled, folds: int, seed: int) -> list[Split]:
    """Each fold has its share of each class, and copies of a text share a fold."""
    first_rows: dict[str, int] = {}
    texts = _comparable([one.text for one in posts.documents])
    originals = np.array([first_rows.setdefault(text, row) for row, text in enumerate(texts)])
    distinct = np.unique(originals)
    if np.bincount(posts.classes[distinct]).max() < folds:
        raise MoodwireError(f"{len(distinct)} different posts are too few for {folds} folds")
    splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
    splits = []
    for _, held in splitter.split(distinct, posts.classes[distinct]):
        is_held = np.isin(originals, distinct[held])
        splits.append(Split(*(posts.take(np.flatnonzero(side)) for side in (~is_held, is_held))))
    return splits


def _without_texts_of(test: Corpus, corpus: Corpus) -> Corpus:
    held = set(_comparable(test.texts))
    kept = corpus.take(np.flatnonzero([text not in held for text in _comparable(corpus.texts)]))
    if not len(kept):
        raise MoodwireError("every post is in the test file too; drop --test to cross-validate")
    if repeated := len(corpus) - len(kept):
        log.warning("%s posts are in the test file too, and are not learned from", f"{repeated:,}")
    return kept


def _comparable(texts: Sequence[str]) -> list[str]:
    return [" ".join(_TRIMMINGS.sub(" ", text.casefold()).split()) for text in texts]


def _polar(corpus: Corpus) -> Corpus:
    return corpus.take(np.flatnonzero(corpus.classes != LABELS.index("neutral")))
