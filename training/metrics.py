"""Figures from 0 to 1, for every command that measures a classifier.

A confusion matrix has a row for each true label and a column for each answer, in the order of
LABELS, and a last column for posts that were skipped. Those count as wrong.
"""

from collections.abc import Callable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from moodwire.posts.record import LABELS

SKIPPED = len(LABELS)
_RESAMPLES = 2000
_CONFIDENCE_BINS = 10

# One matrix, or any stack of them.
Confusion = NDArray[np.int64]
Values = NDArray[np.float64]


class Figures(Struct):
    posts: int
    accuracy: float
    macro_recall: float
    macro_f1: float
    confusion: list[list[int]]
    # The bounds of 95% bootstrap intervals, by the figure's name.
    intervals: dict[str, tuple[float, float]]
    # Among polar posts: is the right pole the likelier one? The two poles count equally.
    positive_against_negative: float | None = None
    calibration_error: float | None = None


def confusion_of(truth: NDArray[np.intp], answers: NDArray[np.intp]) -> Confusion:
    cells = np.bincount(truth * (SKIPPED + 1) + answers, minlength=len(LABELS) * (SKIPPED + 1))
    return cells.reshape(len(LABELS), SKIPPED + 1)


def accuracy(confusion: Confusion) -> Values:
    return np.asarray(_right(confusion).sum(axis=-1) / confusion.sum(axis=(-2, -1)))


def macro_recall(confusion: Confusion) -> Values:
    return _mean_over_true_labels(_right(confusion), confusion.sum(axis=-1), confusion)


def macro_f1(confusion: Confusion) -> Values:
    true_or_answered = confusion.sum(axis=-1) + confusion.sum(axis=-2)[..., :SKIPPED]
    return _mean_over_true_labels(2 * _right(confusion), true_or_answered, confusion)


def measure_answers(truth: NDArray[np.intp], answers: NDArray[np.intp]) -> Figures:
    confusion = confusion_of(truth, answers)
    measures = (accuracy, macro_recall, macro_f1)
    return Figures(
        posts=len(truth),
        accuracy=float(accuracy(confusion)),
        macro_recall=float(macro_recall(confusion)),
        macro_f1=float(macro_f1(confusion)),
        confusion=confusion.tolist(),
        intervals={measure.__name__: _interval(measure, confusion) for measure in measures},
    )


def measure_probabilities(
    truth: NDArray[np.intp], probabilities: NDArray[np.float32], skipped: NDArray[np.bool_]
) -> Figures:
    figures = measure_answers(truth, np.where(skipped, SKIPPED, probabilities.argmax(axis=1)))
    negative, positive = LABELS.index("negative"), LABELS.index("positive")
    if negative in truth and positive in truth:
        poles = np.where(
            probabilities[:, positive] > probabilities[:, negative], positive, negative
        )
        polar = np.isin(truth, (negative, positive))
        confusion = confusion_of(truth[polar], np.where(skipped, SKIPPED, poles)[polar])
        figures.positive_against_negative = float(macro_recall(confusion))
        figures.intervals["positive_against_negative"] = _interval(macro_recall, confusion)
    if not skipped.all():
        figures.calibration_error = _calibration_error(truth[~skipped], probabilities[~skipped])
    return figures


def _calibration_error(truth: NDArray[np.intp], probabilities: NDArray[np.float32]) -> float:
    confidence = probabilities.max(axis=1)
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(np.intp)
    excess = np.bincount(bins, confidence - (probabilities.argmax(axis=1) == truth))
    return float(np.abs(excess).sum() / len(truth))


def _right(confusion: Confusion) -> Confusion:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def _mean_over_true_labels(part: Confusion, whole: Confusion, confusion: Confusion) -> Values:
    present = np.count_nonzero(confusion.sum(axis=-1), axis=-1)
    return np.asarray((part / np.maximum(whole, 1)).sum(axis=-1) / present)


def _interval(measure: Callable[[Confusion], Values], confusion: Confusion) -> tuple[float, float]:
    # Drawing posts with replacement is the same as drawing the cells' counts.
    posts = confusion.sum()
    drawn = np.random.default_rng(0).multinomial(posts, confusion.ravel() / posts, _RESAMPLES)
    low, high = np.quantile(measure(drawn.reshape(-1, *confusion.shape)), [0.025, 0.975])
    return float(low), float(high)
