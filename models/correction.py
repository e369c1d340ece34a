"""What a few labels say about a model's answers on the posts around them.

The correction is a Gaussian process on the logits, with the model's own answers as its mean. It
takes milliseconds, so the review queue fits one for each batch, and retraining learns from one.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from moodwire.models.weights import Floats

# The variance of the logits' errors that follows from each, against 1 for an error on all posts.
_BY_ANSWER, _BY_FEATURES, _BY_WORDS, _BY_COMPANY = 0.1, 0.4, 0.8, 0.4
# The rate of the exponential prior on how strongly the labelled posts were picked for being errors.
_PICKING_COST = 4
# No softmax bends more than this, so Newton's steps need only one inverse.
_CURVATURE, _STEPS = 0.5, 40
_LEANINGS = np.exp(np.linspace(-1.5, 1.5, 25), dtype=np.float32)


def corrected(
    probabilities: Floats,
    features: Floats,
    classes: NDArray[np.intp],
    words: Floats | None = None,
    company: Floats | None = None,
) -> Floats:
    """Better probabilities for all the rows, of which the first ones have these `classes`.

    `words` says how much each post rests on each word. Its rows should have a length of about 1.
    `company` has the features of the other posts that use a post's words.
    """
    known = len(classes)
    views = [(_BY_ANSWER, _standardised(probabilities)), (_BY_FEATURES, _standardised(features))]
    if words is not None:
        views.append((_BY_WORDS, words))
    if company is not None:
        views.append((_BY_COMPANY, _standardised(company)))
    kernel = np.ones((len(probabilities), known), np.float32)
    for variance, view in views:
        kernel += variance * (view @ view[:known].T)

    pulls = _pulls(probabilities[:known], classes, kernel[:known].astype(float))
    better = _shifted(probabilities, kernel @ pulls.astype(np.float32))
    return _shifted(better, np.log(_best_leaning(better[known:])))


def _pulls(said: Floats, classes: NDArray[np.intp], kernel: Floats) -> Floats:
    """How hard each label pulls on the logits of the posts that are like its own.

    People correct the errors that they see, so errors can be far commoner among the labelled posts
    than elsewhere, most of all where the model is sure. Spread, that would teach that it is wrong
    whenever it is sure. So `picking` lowers the odds of its answer on the labelled posts alone.
    """
    one_hot = np.eye(said.shape[1])
    truth, ranked = one_hot[classes], np.sort(np.log(said + 1e-9), axis=1)
    sureness = one_hot[said.argmax(axis=1)] * np.sqrt(ranked[:, -1:] - ranked[:, -2:-1])
    inverse = np.linalg.inv(np.eye(len(said)) + _CURVATURE * kernel)
    bend = _CURVATURE / 2 * np.square(sureness).sum() + 1e-9
    pulls, picking = np.zeros_like(truth), 0.0

    def misses() -> Floats:
        return np.asarray(truth - _shifted(said, kernel @ pulls - picking * sureness))

    for _ in range(_STEPS):
        pulls += inverse @ (misses() - pulls)
        picking = max(0.0, picking - (np.sum(misses() * sureness) + _PICKING_COST) / bend)
    return pulls


def _standardised(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    return np.asarray(centred / np.sqrt(np.square(centred).sum(axis=1).mean() + 1e-9))


def _shifted(probabilities: Floats, logits: Floats) -> Floats:
    odds = probabilities * np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / (odds.sum(axis=1, keepdims=True) + 1e-30))


def _best_leaning(probabilities: Floats) -> Floats:
    """The factor for each class that gives the best macro F1, if the probabilities are right.

    Answering the likeliest class would neglect a rare one, such as praise among complaints.
    """
    rows, count = np.arange(len(probabilities)), probabilities.shape[1]
    true = probabilities.sum(axis=0) + 1e-9

    def expected_f1(leaning: Floats) -> float:
        answers = (probabilities * leaning).argmax(axis=1)
        hits = np.bincount(answers, probabilities[rows, answers], count)
        return float(np.mean(2 * hits / (np.bincount(answers, minlength=count) + true)))

    others = itertools.product(_LEANINGS, repeat=count - 1)
    leanings = [np.array([1, *rest], np.float32) for rest in others]
    # Among equals, the mildest.
    leanings.sort(key=lambda leaning: np.log(leaning).std())
    return max(leanings, key=expected_f1)
