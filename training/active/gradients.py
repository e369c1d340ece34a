"""The CNN's gradients, without Keras.

Only the position that wins a filter's maximum has a gradient, and only the pieces of a batch need
multiplying out. So a step takes milliseconds, and retraining needs only the base install.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.models.encoder import Pieces
from moodwire.models.vocabulary import PADDING
from moodwire.models.weights import Layer, Weights

Matrix = NDArray[np.float32]


class Parameters(NamedTuple):
    """A network's weights, or their gradients. `kernels` has a column for each tap of a filter."""

    embeddings: Matrix
    kernels: Matrix
    filter_bias: Matrix
    hidden_kernel: Matrix
    hidden_bias: Matrix
    output_kernel: Matrix
    output_bias: Matrix


class _Pass(NamedTuple):
    ids: NDArray[np.int32]
    places: NDArray[np.intp]
    features: Matrix
    winners: NDArray[np.int32]
    hidden: Matrix
    probabilities: Matrix


class Network:
    def __init__(self, weights: Weights) -> None:
        self._shapes = [kernel.shape for kernel, _ in weights.convolutions]
        kernels = np.hstack([tap for kernel, _ in weights.convolutions for tap in kernel])
        bias = np.concatenate([bias for _, bias in weights.convolutions])
        arrays = (weights.embeddings, kernels, bias, *weights.hidden, *weights.output)
        self.parameters = Parameters(*(np.array(array, np.float32) for array in arrays))
        # For each tap: its first column, its first filter, its filters, how far back it looks.
        taps, column, first = [], 0, 0
        for width, _, filters in self._shapes:
            for back in reversed(range(width)):
                taps.append((column, first, filters, back))
                column += filters
            first += filters
        self._taps = np.array(taps)

    def weights(self) -> Weights:
        embeddings, kernels, bias, *dense = self.parameters
        convolutions = []
        for width, _, filters in self._shapes:
            taps, kernels = np.hsplit(kernels, [width * filters])
            convolutions.append(Layer(np.stack(np.hsplit(taps, width)), bias[:filters]))
            bias = bias[filters:]
        return Weights(embeddings, convolutions, Layer(*dense[:2]), Layer(*dense[2:]))

    def predict(self, posts: Pieces) -> Matrix:
        return self._forward(posts).probabilities

    def reasons(self, posts: Pieces) -> tuple[Matrix, Matrix, NDArray[np.int32]]:
        """Probabilities, features, and the piece at which each feature peaked."""
        found = self._forward(posts)
        # A filter that never fired has -1, and so the padding that is put last.
        return found.probabilities, found.features, np.append(posts.ids, PADDING)[found.winners]

    def gradients(
        self, posts: Pieces, targets: Matrix, shares: Matrix
    ) -> tuple[NDArray[np.int32], Parameters]:
        """Of the cross-entropy, summed by `shares`. Embeddings only for the ids returned."""
        now = self.parameters
        ids, places, features, winners, hidden, probabilities = self._forward(posts)
        by_logit = (probabilities - targets) * shares[:, None]
        by_hidden = by_logit @ now.output_kernel.T * (hidden > 0)
        by_feature = by_hidden @ now.hidden_kernel.T * (features > 0)
        by_table = np.zeros((len(ids), now.kernels.shape[1]), np.float32)
        _spread(by_feature, winners, places, posts.offsets, self._taps, by_table)
        return ids, Parameters(
            by_table @ now.kernels.T,
            now.embeddings[ids].T @ by_table,
            by_feature.sum(axis=0),
            features.T @ by_hidden,
            by_hidden.sum(axis=0),
            hidden.T @ by_logit,
            by_logit.sum(axis=0),
        )

    def _forward(self, posts: Pieces) -> _Pass:
        now = self.parameters
        ids, places = np.unique(posts.ids, return_inverse=True)
        table = now.embeddings[ids] @ now.kernels
        features, winners = _pool(table, places, posts.offsets, self._taps, now.filter_bias)
        hidden = np.maximum(features @ now.hidden_kernel + now.hidden_bias, 0)
        logits = hidden @ now.output_kernel + now.output_bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return _Pass(ids, places, features, winners, hidden, odds / odds.sum(axis=1, keepdims=True))


@njit(cache=True)
def _pool(
    table: Matrix,
    places: NDArray[np.intp],
    offsets: NDArray[np.int64],
    taps: NDArray[np.int64],
    bias: Matrix,
) -> tuple[Matrix, NDArray[np.int32]]:
    """Each filter's strongest response to each post, and where it was: -1 if it never fired."""
    features = np.zeros((len(offsets) - 1, len(bias)), np.float32)
    winners = np.full(features.shape, -1, np.int32)
    total = bias.copy()
    for post in range(len(features)):
        best, winner = features[post], winners[post]
        for at in range(offsets[post], offsets[post + 1]):
            for tap in range(len(taps)):
                column, first, filters, back = taps[tap]
                if at - back >= offsets[post]:
                    row, part = table[places[at - back], column:], total[first:]
                    for n in range(filters):
                        part[n] += row[n]
            for n in range(len(bias)):
                winner[n] = at if total[n] > best[n] else winner[n]
                best[n] = max(best[n], total[n])
                total[n] = bias[n]
    return features, winners


@njit(cache=True)
def _spread(
    by_feature: Matrix,
    winners: NDArray[np.int32],
    places: NDArray[np.intp],
    offsets: NDArray[np.int64],
    taps: NDArray[np.int64],
    by_table: Matrix,
) -> None:
    for post in range(len(winners)):
        for tap in range(len(taps)):
            column, first, filters, back = taps[tap]
            for n in range(filters):
                at = winners[post, first + n] - back
                if at >= offsets[post]:
                    by_table[places[at], column + n] += by_feature[post, first + n]
