"""The CPU engine.

A convolution over embeddings is linear, so what a piece adds to each filter, at each distance
behind the current position, can be multiplied out beforehand. Scoring is then adding rows of small
integers and keeping the maximum.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.models.encoder import Pieces
from moodwire.models.weights import Weights
from moodwire.posts.memory import CACHE_LINE, aligned_copy, aligned_zeros, prefetch

# Pieces are folded when first met, so that a short job starts at once.
_FOLDED_AT_ONCE = 2048
_PIECES_AHEAD = 4
_NO_FLOOR = np.float32(-1e30)

Floats = NDArray[np.float32]


class FoldedEngine:
    def __init__(self, weights: Weights) -> None:
        self._embeddings = weights.embeddings
        # With the widest filters first, those that reach back any given distance are a prefix.
        widths = np.concatenate(
            [[len(kernel)] * len(bias) for kernel, bias in weights.convolutions]
        )
        order = np.argsort(-widths, kind="stable")
        by_distance = np.concatenate(
            [
                np.pad(kernel[::-1], ((0, widths.max() - len(kernel)), (0, 0), (0, 0)))
                for kernel, _ in weights.convolutions
            ],
            axis=2,
            dtype=np.float32,
        )[:, :, order]
        reach = [np.count_nonzero(widths > distance) for distance in range(widths.max())]
        self._columns = np.cumsum([0, *reach])

        # A table entry is int8 times its row's multiplier, in a unit for each filter that is
        # chosen so that no sum can leave int16.
        longest = _longest_row(weights.embeddings)
        largest = np.linalg.norm(by_distance, axis=1).sum(axis=0) * longest
        unit = np.maximum(largest / 30_000, 1e-12).astype(np.float32)
        kernels = np.hstack([(k / unit)[:, :n] for k, n in zip(by_distance, reach, strict=True)])
        self._kernels = aligned_copy(kernels.T, np.float32)
        self._table = aligned_zeros((len(self._embeddings), self._columns[-1]), np.int8)
        self._multipliers = np.zeros(len(self._embeddings), np.int16)

        bias = np.concatenate([bias for _, bias in weights.convolutions])[order]
        hidden, output = weights.hidden, weights.output
        head = (unit, bias, hidden.kernel[order].T, hidden.bias, output.kernel.T, output.bias)
        self._head = tuple(aligned_copy(array, np.float32) for array in head)

    def warm(self) -> None:
        self._fold(np.arange(len(self._table), dtype=np.int32))

    def predict(self, pieces: Pieces) -> Floats:
        return _classify(self._pooled(pieces), *self._head)

    def features(self, pieces: Pieces) -> Floats:
        """Each filter's strongest response to each post, the widest filters first."""
        unit, bias = self._head[:2]
        features: Floats = np.maximum(self._pooled(pieces) * unit + bias, 0)
        return features

    def _pooled(self, pieces: Pieces) -> NDArray[np.int16]:
        if len(self._embeddings):
            self._fold(pieces.ids)
        return _pool(pieces.ids, pieces.offsets, self._table, self._multipliers, self._columns)

    def _fold(self, ids: NDArray[np.int32]) -> None:
        new = np.unique(ids[self._multipliers[ids] == 0])
        for first in range(0, len(new), _FOLDED_AT_ONCE):
            pieces = new[first : first + _FOLDED_AT_ONCE]
            vectors = self._embeddings[pieces].astype(np.float32)
            _fold(pieces, vectors, self._kernels, self._table, self._multipliers)
        if len(new) and self._multipliers.all():
            self._embeddings = self._embeddings[:0].copy()  # they are all in the table now


def _longest_row(matrix: NDArray[np.floating]) -> float:
    parts = (part.astype(np.float32) for part in np.array_split(matrix, len(matrix) // 4096 + 1))
    return float(np.sqrt(max(np.einsum("ij,ij->i", part, part).max() for part in parts)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fold(
    pieces: NDArray[np.int32],
    vectors: Floats,
    kernels: Floats,
    table: NDArray[np.int8],
    multipliers: NDArray[np.int16],
) -> None:
    """Not by BLAS, whose threads spin, and whose rounding depends on the other pieces at hand."""
    inputs = np.zeros((4, vectors.shape[1]), np.float32)
    exact, no_bias = np.empty((4, len(kernels)), np.float32), np.zeros(len(kernels), np.float32)
    for first in range(0, len(pieces), 4):
        count = min(4, len(pieces) - first)
        for row in range(count):
            for n in range(vectors.shape[1]):
                inputs[row, n] = vectors[first + row, n]
        _dense(inputs, kernels, no_bias, _NO_FLOOR, exact)
        for row in range(count):
            piece, largest = pieces[first + row], np.int32(0)
            for n in range(len(kernels)):
                largest = max(largest, np.int32(abs(exact[row, n])))
            multipliers[piece] = largest // 127 + 1
            multiplier = np.float32(multipliers[piece])
            for n in range(len(kernels)):
                table[piece, n] = np.rint(exact[row, n] / multiplier)


@njit(cache=True, nogil=True)
def _pool(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    table: NDArray[np.int8],
    multipliers: NDArray[np.int16],
    columns: NDArray[np.int64],
) -> NDArray[np.int16]:
    # Unsigned indices spare the test for negative ones, which would keep the loops from vectors.
    starts = columns.astype(np.uint64)
    filters = starts[1]
    pooled = np.full((len(offsets) - 1, columns[1]), -32768, np.int16)
    total = np.zeros(filters, np.int16)
    for post in range(len(pooled)):
        for at in range(offsets[post], offsets[post + 1]):
            coming = table.ctypes.data + ids[min(at + _PIECES_AHEAD, len(ids) - 1)] * columns[-1]
            for line in range(0, columns[-1], CACHE_LINE):
                prefetch(coming + line)
            for distance in range(1, min(len(columns) - 1, at - offsets[post] + 1)):
                piece, start = np.uint64(ids[at - distance]), starts[distance]
                multiplier = multipliers[piece]
                for n in range(starts[distance + 1] - start):
                    total[n] += table[piece, start + n] * multiplier
            piece = np.uint64(ids[at])
            multiplier = multipliers[piece]
            for n in range(filters):
                response = np.int16(total[n] + table[piece, n] * multiplier)
                pooled[post, n], total[n] = max(pooled[post, n], response), 0
    return pooled


@njit(cache=True, nogil=True, fastmath=True)
def _classify(
    pooled: NDArray[np.int16],
    unit: Floats,
    bias: Floats,
    hidden_kernel: Floats,
    hidden_bias: Floats,
    output_kernel: Floats,
    output_bias: Floats,
) -> Floats:
    """Not a matrix product, which could round a post differently in another batch."""
    probabilities = np.empty((len(pooled), len(output_bias)), np.float32)
    features = np.zeros((4, len(bias)), np.float32)
    hidden = np.empty((4, len(hidden_bias)), np.float32)
    logits = np.empty((4, len(output_bias)), np.float32)
    zero = np.float32(0)
    for first in range(0, len(pooled), 4):
        posts = min(4, len(pooled) - first)
        for post in range(posts):
            for n in range(len(bias)):
                features[post, n] = max(
                    np.float32(pooled[first + post, n]) * unit[n] + bias[n], zero
                )
        _dense(features, hidden_kernel, hidden_bias, zero, hidden)
        _dense(hidden, output_kernel, output_bias, _NO_FLOOR, logits)
        for post in range(posts):
            _softmax(logits[post], probabilities[first + post])
    return probabilities


@njit(cache=True, fastmath=True)
def _dense(
    inputs: Floats, kernel: Floats, bias: Floats, least: np.float32, outputs: Floats
) -> None:
    """Four inputs at once, as fetching a weight takes longer than using it."""
    for row in range(len(kernel)):
        a = b = c = d = bias[row]
        for n in range(kernel.shape[1]):
            a += inputs[0, n] * kernel[row, n]
            b += inputs[1, n] * kernel[row, n]
            c += inputs[2, n] * kernel[row, n]
            d += inputs[3, n] * kernel[row, n]
        outputs[0, row], outputs[1, row] = max(a, least), max(b, least)
        outputs[2, row], outputs[3, row] = max(c, least), max(d, least)


@njit(cache=True, fastmath=True)
def _softmax(logits: Floats, result: Floats) -> None:
    highest, total = max(logits), np.float32(0)
    for n in range(len(result)):
        result[n] = np.exp(logits[n] - highest)
        total += result[n]
    for n in range(len(result)):
        result[n] /= total
