"""Sixteen features from the sentiment scores of a post's unigrams and bigrams."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moodwire.posts.files.rows import BadRow
from moodwire.posts.files.source import open_source, whole_lines
from moodwire.posts.record import LABELS
from moodwire.training.compare.documents import Classes, Document, Stage
from moodwire.training.compare.ngrams import Grams, Keys, count_matrix, places_in
from moodwire.training.compare.steps import Step, TextSteps

Lexicon = Sequence[tuple[str, float]]
Scores = NDArray[np.float64]

_LENGTHS = (1, 2)
_STEPS_FOR_TERMS = ("smileys", "lemmatise", "stem")
_PARTS, _FEWEST_POSTS = 5, 3
_POLES = {"positive": 1.0, "negative": -1.0}


def read_lexicon(path: Path) -> Lexicon:
    """NRC's, VADER's and AFINN's lines all start with a term, a tab and its score."""
    terms = []
    with open_source(path) as source:
        for block in whole_lines(source.text(None)):
            if isinstance(block, BadRow):
                raise source.error(block.reason)
            for number, line in enumerate(block[1].split("\n"), block[0]):
                term, *cells = line.split("\t")
                score = _score(cells)
                if score is None and line.strip() and number > 1:
                    raise source.error(f"line {number} is not a term, a tab and a score")
                if score:
                    terms.append((term.encode(errors="replace").decode(), score))
        if not terms:
            raise source.error("no scores; a lexicon's lines are a term, a tab and a score")
    return terms


def _score(cells: list[str]) -> float | None:
    try:
        # NRC's emotion lexicon says with 0 or 1 whether a term has an emotion or a pole.
        if len(cells) == 2 and cells[0].isalpha():
            return _POLES.get(cells[0], 0) * int(cells[1])
        score = float(cells[0].replace(",", "."))
    except (IndexError, ValueError):
        return None
    return score if math.isfinite(score) else None


class LexiconFeatures(Stage):
    """For unigrams and bigrams, and for each pole: the count, sum, strongest and last score.

    Negative scores are given by their size, which every classifier can take.
    """

    def __init__(self, lexicon: Lexicon, steps: Sequence[Step]) -> None:
        self.lexicon = lexicon
        self.steps = steps

    def fit_transform(self, documents: Sequence[Document], classes: Classes) -> Scores:
        if self.lexicon:
            language = Counter(one.language for one in documents).most_common(1)[0][0]
            self.tables_ = self._given(language)
            return self.transform(documents)
        self.tables_, columns = [], []
        for grams in _grams(documents):
            table, scores = _learn(grams, classes)
            self.tables_.append(table)
            columns += _summaries(scores, grams.posts, len(documents))
        return np.column_stack(columns)

    def transform(self, documents: Sequence[Document]) -> Scores:
        columns = []
        for grams, (known, scores) in zip(_grams(documents), self.tables_, strict=True):
            found = np.append(scores, 0)[places_in(known, grams.keys)]
            columns += _summaries(found, grams.posts, len(documents))
        return np.column_stack(columns)

    def _given(self, language: str) -> list[tuple[Keys, Scores]]:
        """Terms take the same form as the posts' words; those that then coincide are averaged."""
        steps = TextSteps([step for step in self.steps if step in _STEPS_FOR_TERMS])
        terms = steps.fit_transform([Document(term, language) for term, _ in self.lexicon])
        sizes = np.array([len(term.words) for term in terms])
        scores = np.array([score for _, score in self.lexicon])
        tables = []
        for length, grams in zip(_LENGTHS, _grams(terms), strict=True):
            keys, places = np.unique(grams.keys[sizes[grams.posts] == length], return_inverse=True)
            tables.append(
                (keys, np.bincount(places, scores[sizes == length]) / np.bincount(places))
            )
        return tables


def _grams(documents: Sequence[Document]) -> list[Grams]:
    words = Grams.of_words([one.words for one in documents])
    return [words.runs(length) for length in _LENGTHS]


def _learn(grams: Grams, classes: Classes) -> tuple[tuple[Keys, Scores], Scores]:
    """A table from all posts, and for each of `grams` a score learned without its own post.

    Scores that had seen a post's label would look far more telling than they are on new posts.
    """
    keys, places = np.unique(grams.keys, return_inverse=True)
    holds = count_matrix(grams.posts, places, (len(classes), len(keys))).sign().T
    poles = np.column_stack([classes == LABELS.index(pole) for pole in _POLES])
    parts = np.random.default_rng(0).permutation(len(classes)) % _PARTS
    scores = np.zeros(len(places))
    for part in range(_PARTS):
        own = parts[grams.posts] == part
        scores[own] = _pmi(holds @ (poles & (parts != part)[:, None]))[places[own]]
    table = _pmi(holds @ poles)
    return (keys[table != 0], table[table != 0]), scores


def _pmi(counts: Scores) -> Scores:
    """PMI with the positive posts less PMI with the negative ones, from a term's count in each."""
    totals = counts.sum(axis=0) + 1
    shares = counts / totals + 2 / totals.sum()
    return np.where(counts.sum(axis=1) >= _FEWEST_POSTS, np.log2(shares[:, 0] / shares[:, 1]), 0)


def _summaries(scores: Scores, posts: NDArray[np.int32], count: int) -> list[Scores]:
    columns: list[Scores] = []
    for sign in _POLES.values():
        polar = scores * sign > 0
        sizes, rows = np.abs(scores[polar]), posts[polar]
        strongest, last = np.zeros(count), np.zeros(count)
        np.maximum.at(strongest, rows, sizes)
        is_last = np.diff(rows, append=count) > 0
        last[rows[is_last]] = sizes[is_last]
        hits, total = (np.bincount(rows, w, count) for w in (np.ones(len(rows)), sizes))
        columns += [hits.astype(float), total.astype(float), strongest, last]
    return columns
