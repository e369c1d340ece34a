"""The study's classifiers. Each reads the posts once, and is then addressed by row numbers."""

import copy
import dataclasses
import functools
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse, special
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline

from moodwire.models.artifact import read_model
from moodwire.models.selection import Rows
from moodwire.models.weights import Floats
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import LABELS
from moodwire.training.active.gradients import Network
from moodwire.training.active.tuner import Tuner, take
from moodwire.training.compare.classifiers import CLASSIFIERS
from moodwire.training.compare.documents import documents_of
from moodwire.training.compare.ngrams import NGrams
from moodwire.training.compare.steps import Step, TextSteps
from moodwire.training.corpus import Corpus
from moodwire.training.study.settings import StudySettings

_CLUSTERED_NGRAMS = 3000
_STEPS: tuple[Step, ...] = ("smileys", "links", "hashtags")
_NAMES_IN_COMPARE = {"svm": "linear-svm", "naive-bayes": "multinomial-nb"}


class Learner(Protocol):
    def taught(self, rows: Rows, random: np.random.Generator) -> Self:
        """A learner that also knows the labels of these rows."""

    def probabilities(self, rows: Rows) -> Floats:
        """A column for each of LABELS."""

    def features(self, rows: Rows) -> Floats: ...


class NGramLearner:
    """Starts anew each time. Its vocabulary and weights come from the taught rows alone."""

    def __init__(self, corpus: Corpus, settings: StudySettings) -> None:
        plain, stemming = TextSteps(_STEPS), TextSteps((*_STEPS, "stem"))
        documents = []
        for one in documents_of(corpus.texts, corpus.tags):
            stem = one.language == "tr" if settings.stem is None else settings.stem
            documents += (stemming if stem else plain).fit_transform([one])
        if settings.analyzer == "word":
            ngrams = NGrams("words", (1, settings.ngrams or 2), min_posts=1)
        else:
            ngrams = NGrams("characters", (1, settings.ngrams or 4), min_posts=1)
        self._counts, self._classes = ngrams.fit_transform(documents), corpus.classes
        self._name = settings.classifier
        self._rows = self._columns = np.empty(0, np.intp)
        self._fitted: Any = None

    def taught(self, rows: Rows, random: np.random.Generator) -> Self:
        classifier = CLASSIFIERS[_NAMES_IN_COMPARE.get(self._name, self._name)].build()
        if "random_state" in classifier.get_params():
            classifier.set_params(random_state=int(random.integers(2**31)))
        if self._name in ("svm", "knn"):
            classifier = make_pipeline(TfidfTransformer(sublinear_tf=True), classifier)
        new = copy.copy(self)
        new._rows = np.concatenate([self._rows, rows])
        new._columns = np.unique(self._counts[new._rows].indices)
        new._fitted = classifier.fit(new._known_counts(new._rows), self._classes[new._rows])
        return new

    def probabilities(self, rows: Rows) -> Floats:
        counts = self._known_counts(rows)
        if self._name == "svm":
            scores = self._fitted.decision_function(counts)
            both_sides = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            found = special.softmax(both_sides, axis=1)
        else:
            found = self._fitted.predict_proba(counts)
        probabilities = np.zeros((len(rows), len(LABELS)))
        probabilities[:, self._fitted.classes_] = found
        return probabilities

    def features(self, rows: Rows) -> Floats:
        counts = self._counts[rows]
        columns, posts = np.unique(counts.indices, return_counts=True)
        commonest = columns[np.argsort(-posts, kind="stable")[:_CLUSTERED_NGRAMS]]
        return np.asarray(counts[:, commonest].toarray(), np.float32)

    def _known_counts(self, rows: Rows) -> sparse.csr_matrix:
        return self._counts[rows][:, self._columns]


class CnnLearner:
    """Fine-tunes itself on each lesson, as `moodwire retrain` would."""

    def __init__(self, corpus: Corpus, folder: Path) -> None:
        _, self._model = read_model(folder)
        if {LABELS[index] for index in corpus.classes} - set(self._model.labels):
            raise MoodwireError("the model has no neutral class; name another with --model")
        self._posts, self._classes = self._tuner.encode(corpus.texts), corpus.classes
        self._network = Network(self._model.weights)

    @functools.cached_property
    def _tuner(self) -> Tuner:
        return Tuner(self._model)

    def taught(self, rows: Rows, random: np.random.Generator) -> Self:
        network = self._tuner.tune(take(self._posts, rows), self._classes[rows], random)
        new = copy.copy(self)
        del new._tuner
        new._network, new._model = (
            network,
            dataclasses.replace(self._model, weights=network.weights()),
        )
        return new

    def probabilities(self, rows: Rows) -> Floats:
        probabilities = np.zeros((len(rows), len(LABELS)))
        columns = [LABELS.index(label) for label in self._model.labels]
        probabilities[:, columns] = self._network.predict(take(self._posts, rows))
        # A file without neutral posts should not be answered with neutral.
        probabilities *= np.bincount(self._classes, minlength=len(LABELS)) > 0
        return np.asarray(probabilities / (probabilities.sum(axis=1, keepdims=True) + 1e-30))

    def features(self, rows: Rows) -> Floats:
        return self._tuner.engine.features(take(self._posts, rows))
