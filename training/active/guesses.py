"""Spreads a few labels over the unlabelled posts that they were picked from."""

import logging

import numpy as np
from numpy.typing import NDArray

from moodwire.models.correction import corrected
from moodwire.models.encoder import Pieces
from moodwire.models.selection import Rows
from moodwire.training.active.gradients import Matrix, Network

log = logging.getLogger(__name__)
FEWEST_UNLABELLED = 200
# The correction's cost grows with the cube of the labels, and many need no help.
_MOST_LABELS = 2000
_MOST_WORDS = 4000
# Of the agreement with the labels that the model's confidence promises.
_LEAST_AGREEMENT = 0.45


def guess_labels(
    network: Network, posts: Pieces, classes: Rows, unlabelled: Pieces
) -> Matrix | None:
    """Probabilities for the unlabelled posts, or None where the labels do better alone."""
    known = len(classes)
    if len(unlabelled.lengths()) < FEWEST_UNLABELLED or known > _MOST_LABELS:
        return None
    probabilities, features, peaks = network.reasons(Pieces.join([posts, unlabelled]))
    said = probabilities[:known]
    # Spreading a collection of the model's errors would teach that it is always wrong.
    if np.mean(said.argmax(axis=1) == classes) < _LEAST_AGREEMENT * said.max(axis=1).mean():
        log.info("most labels contradict the model, so they are not spread over unlabelled posts")
        return None
    words = _words(features, peaks, known)
    return np.asarray(corrected(probabilities, features, classes, words)[known:], np.float32)


def _words(features: Matrix, peaks: NDArray[np.int32], known: int) -> Matrix:
    """How much of each post's features comes from each of the labelled posts' main pieces."""
    strength = np.bincount(peaks[:known].ravel(), features[:known].ravel(), peaks.max() + 1)
    main = np.argsort(-strength, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(strength))]
    # The last column takes all the other pieces.
    columns = np.full(len(strength), len(main))
    columns[main] = np.arange(len(main))
    words = np.zeros((len(features), len(main) + 1), np.float32)
    np.add.at(words, (np.arange(len(features))[:, None], columns[peaks]), features)
    words /= features.sum(axis=1).mean() + 1e-9
    return np.sqrt(words, out=words)[:, :-1]
