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
_MOST_WORDS, _MOST_SHARED_WORDS = 4000, 2000
# A word that few posts use says little of their company.
_NEUTRAL_USES = 10
# Of the agreement with the labels that the model's confidence promises.
_LEAST_AGREEMENT = 0.45


def guess_labels(
    network: Network, posts: Pieces, classes: Rows, unlabelled: Pieces
) -> Matrix | None:
    """Probabilities for the unlabelled posts, or None where the labels do better alone."""
    known = len(classes)
    if len(unlabelled.lengths()) < FEWEST_UNLABELLED or known > _MOST_LABELS:
        return None
    everything = Pieces.join([posts, unlabelled])
    probabilities, features, peaks = network.reasons(everything)
    said = probabilities[:known]
    # A collection of the model's errors says too little of the posts that it gets right.
    if np.mean(said.argmax(axis=1) == classes) < _LEAST_AGREEMENT * said.max(axis=1).mean():
        log.info("most labels contradict the model, so they are not spread over unlabelled posts")
        return None
    views = _words(features, peaks, known), _company(everything, features)
    return np.asarray(corrected(probabilities, features, classes, *views)[known:], np.float32)


def _company(posts: Pieces, features: Matrix) -> Matrix:
    """For each post, the mean features of the other posts that use a piece, summed over its pieces.

    A word that is new to the model gets a meaning from the posts that it turns up in.
    """
    uses = np.bincount(posts.ids)
    shared = np.argsort(-uses, kind="stable")[:_MOST_SHARED_WORDS]
    holds = np.zeros((len(features), len(shared) + 1), np.float32)
    rows = np.repeat(np.arange(len(features)), posts.lengths())
    holds[rows, _columns(shared, len(uses))[posts.ids]] = 1
    holds = holds[:, :-1]
    centred, shares = features - features.mean(axis=0), 1 / (holds.sum(axis=0) + _NEUTRAL_USES)
    others = holds @ (shares[:, None] * (holds.T @ centred)) - (holds @ shares)[:, None] * centred
    return np.asarray(others / np.sqrt(holds.sum(axis=1, keepdims=True).clip(min=1)))


def _words(features: Matrix, peaks: NDArray[np.int32], known: int) -> Matrix:
    """How much of each post's features comes from each of the labelled posts' main pieces."""
    strength = np.bincount(peaks[:known].ravel(), features[:known].ravel(), peaks.max() + 1)
    main = np.argsort(-strength, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(strength))]
    columns = _columns(main, len(strength))
    words = np.zeros((len(features), len(main) + 1), np.float32)
    np.add.at(words, (np.arange(len(features))[:, None], columns[peaks]), features)
    words /= features.sum(axis=1).mean() + 1e-9
    return np.sqrt(words, out=words)[:, :-1]


def _columns(kept: Rows, pieces: int) -> Rows:
    """Each piece's place among those that are kept. One last column takes all the others."""
    columns = np.full(pieces, len(kept))
    columns[kept] = np.arange(len(kept))
    return columns
