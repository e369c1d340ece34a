"""Fine-tunes a model on a few labels, while holding it to its own answers on everything else."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from moodwire.models.artifact import Model
from moodwire.models.encoder import Pieces
from moodwire.models.folded import FoldedEngine
from moodwire.models.selection import Rows
from moodwire.models.vocabulary import RESERVED, Vocabulary
from moodwire.posts.record import LABELS
from moodwire.training.active.gradients import Network
from moodwire.training.pieces import encode

_LABELS_PER_STEP, _MADE_UP_PER_STEP = 32, 64
_FEWEST_STEPS, _MOST_STEPS = 60, 1500
# Keeps a step's cost bounded. Only the start of a longer post is learned from.
_CHARACTERS_READ = 2000
_MADE_UP_LENGTHS = (4, 36)
_ZIPF_SHIFT = 8
_EPOCHS, _EMBEDDING_RATE, _LAYER_RATE = 10, 0.008, 0.002
# How much the made-up posts count, against 1 for the labels.
_HOLD = 8
# 0 would count every label alike, and 1 every class.
_BALANCE = 0.25


class Tuner:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._vocabulary = Vocabulary(model.pieces)
        self.engine = FoldedEngine(model.weights)
        self._tied = _shared_rows(model.weights.embeddings)

    def encode(self, texts: Sequence[str]) -> Pieces:
        starts = [text[:_CHARACTERS_READ] for text in texts]
        return encode(starts, self._model.cleaning, self._vocabulary)

    def tune(self, posts: Pieces, classes: Rows, random: np.random.Generator) -> Network:
        """`classes` are indices into LABELS. The model itself is left as it is."""
        network = Network(self._model.weights)
        columns = [LABELS.index(label) for label in self._model.labels]
        targets = np.eye(len(LABELS), dtype=np.float32)[classes][:, columns]
        shares = np.bincount(classes)[classes] ** -_BALANCE
        shares /= shares.mean() * _LABELS_PER_STEP
        held = np.full(_MADE_UP_PER_STEP, _HOLD / _MADE_UP_PER_STEP)
        # Tied words must go on scoring alike, and words that no label holds have nothing to learn.
        free = np.zeros(len(self._vocabulary), bool)
        free[posts.ids] = True
        free &= ~self._tied

        wanted = _EPOCHS * len(classes) // _LABELS_PER_STEP
        steps = min(_MOST_STEPS, max(_FEWEST_STEPS, wanted))
        order = np.resize(random.permutation(len(classes)), (steps, _LABELS_PER_STEP))
        squares = [np.zeros(array.shape, np.float32) for array in network.parameters]
        for step, rows in enumerate(order):
            made_up = self._made_up_posts(_MADE_UP_PER_STEP, random)
            ids, gradients = network.gradients(
                Pieces.join([take(posts, rows), made_up]),
                np.vstack([targets[rows], self.engine.predict(made_up)]),
                np.concatenate([shares[rows], held], dtype=np.float32),
            )
            # AdaGrad, which is exact on sparse rows, scaled so that its steps fall linearly.
            pace = (1 - step / steps) * (step + 1) ** 0.5
            moved, gradient = ids[free[ids]], gradients.embeddings[free[ids]]
            squares[0][moved] += gradient**2
            change = gradient / (np.sqrt(squares[0][moved]) + 1e-6)
            network.parameters.embeddings[moved] -= pace * _EMBEDDING_RATE * change
            layers = zip(network.parameters[1:], gradients[1:], squares[1:], strict=True)
            for array, gradient, square in layers:
                square += gradient**2
                array -= pace * _LAYER_RATE * gradient / (np.sqrt(square) + 1e-6)
        return network

    def _made_up_posts(self, count: int, random: np.random.Generator) -> Pieces:
        """Pieces of every topic and language. A vocabulary has its commonest first."""
        offsets = np.cumsum([0, *random.integers(*_MADE_UP_LENGTHS, count)])
        span = 1 + (len(self._vocabulary) - len(RESERVED)) / _ZIPF_SHIFT
        ranks = _ZIPF_SHIFT * (span ** random.random(offsets[-1]) - 1)
        return Pieces(len(RESERVED) + ranks.astype(np.int32), offsets)


def take(posts: Pieces, rows: Rows) -> Pieces:
    lengths = posts.lengths()[rows]
    offsets = np.cumsum([0, *lengths])
    shifts = np.repeat(posts.offsets[rows] - offsets[:-1], lengths)
    return Pieces(posts.ids[shifts + np.arange(offsets[-1])], offsets)


def _shared_rows(matrix: NDArray[np.floating]) -> NDArray[np.bool_]:
    rows = np.ascontiguousarray(matrix).view(f"V{matrix[0].nbytes}").ravel()
    _, kinds, counts = np.unique(rows, return_inverse=True, return_counts=True)
    shared: NDArray[np.bool_] = counts[kinds] > 1
    return shared
