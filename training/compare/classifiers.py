"""The classifiers that a recipe can name. Nothing else can be built from a recipe file."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from moodwire.training.compare.cnn import ServedCnn, TrainedCnn
from moodwire.training.compare.lstm import Lstm


class Kind(NamedTuple):
    build: Callable[..., Any]
    # What `--grid-search` tries for a recipe that has no grid of its own.
    grid: Mapping[str, list[Any]]
    # "features", "dense" features, the "words" of the text steps, or the "text" as written.
    reads: str = "features"


# Macro figures weigh the classes alike, so by default the classifiers that can do so too.
_balanced = partial(partial, class_weight="balanced")

CLASSIFIERS = {
    "linear-svm": Kind(_balanced(LinearSVC), {"C": [0.003, 0.01, 0.03, 0.1, 0.3, 1]}),
    "svm": Kind(_balanced(SVC), {"C": [0.3, 1, 3, 10]}),
    "logreg": Kind(_balanced(LogisticRegression, max_iter=1000), {"C": [0.03, 0.3, 1, 3, 10]}),
    "multinomial-nb": Kind(MultinomialNB, {"alpha": [0.03, 0.1, 0.3, 1]}),
    "gaussian-nb": Kind(GaussianNB, {"var_smoothing": [1e-9, 1e-5, 1e-3, 0.1]}, "dense"),
    "bernoulli-nb": Kind(BernoulliNB, {"alpha": [0.03, 0.1, 0.3, 1]}),
    "random-forest": Kind(_balanced(RandomForestClassifier), {"min_samples_leaf": [1, 3, 10]}),
    "gbt": Kind(
        _balanced(HistGradientBoostingClassifier, early_stopping=False),
        {"learning_rate": [0.05, 0.2], "max_iter": [50, 150]},
        "dense",
    ),
    "knn": Kind(partial(KNeighborsClassifier, metric="cosine"), {"n_neighbors": [3, 5, 15]}),
    "decision-tree": Kind(_balanced(DecisionTreeClassifier), {"max_depth": [10, 30, None]}),
    "lstm": Kind(Lstm, {"vocabulary_size": [1000, 5000]}, "words"),
    "cnn-word2vec": Kind(TrainedCnn, {"embeddings": ["static", "non-static"]}, "text"),
    "cnn": Kind(ServedCnn, {}, "text"),
}
