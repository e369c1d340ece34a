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

# Pieces are folded a block at a time, when first met, so that a short job starts at once. The
# blocks are fixed because a matrix product's rounding can depend on its shape.
_BLOCK = 128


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
        self._kernels = np.hstack(
            [(k / unit)[:, :n] for k, n in zip(by_distance, reach, strict=True)]
        )
        self._table = np.zeros((len(self._embeddings), self._columns[-1]), np.int8)
        self._multipliers = np.zeros(len(self._embeddings), np.int16)

        bias = np.concatenate([bias for _, bias in weights.convolutions])[order]
        hidden, output = weights.hidden, weights.output
        head = (unit, bias, hidden.kernel[order].T, hidden.bias, output.kernel.T, output.bias)
        self._head = tuple(np.ascontiguousarray(array, np.float32) for array in head)
        self._all_folded = False

    def warm(self) -> None:
        self._fold(np.arange(len(self._embeddings), dtype=np.int32))

    def predict(self, pieces: Pieces) -> NDArray[np.float32]:
        return _classify(self._pooled(pieces), *self._head)

    def features(self, pieces: Pieces) -> NDArray[np.float32]:
        """Each filter's strongest response to each post, the widest filters first."""
        unit, bias = self._head[:2]
        features: NDArray[np.float32] = np.maximum(self._pooled(pieces) * unit + bias, 0)
        return features

    def _pooled(self, pieces: Pieces) -> NDArray[np.int16]:
        if not self._all_folded:
            self._fold(pieces.ids)
        return _pool(pieces.ids, pieces.offsets, self._table, self._multipliers, self._columns)

    def _fold(self, ids: NDArray[np.int32]) -> None:
        blocks = np.unique(ids[self._multipliers[ids] == 0] // _BLOCK)
        for block in blocks:
            rows = slice(block * _BLOCK, (block + 1) * _BLOCK)
            exact = self._embeddings[rows].astype(np.float32) @ self._kernels
            multipliers = np.abs(exact).max(axis=1) // 127 + 1
            self._table[rows] = np.rint(exact / multipliers[:, None])
            self._multipliers[rows] = multipliers
        if len(blocks):
            self._all_folded = bool(self._multipliers.all())


def _longest_row(matrix: NDArray[np.floating]) -> float:
    parts = (part.astype(np.float32) for part in np.array_split(matrix, len(matrix) // 4096 + 1))
    return float(np.sqrt(max(np.einsum("ij,ij->i", part, part).max() for part in parts)))


@njit(cache=True, nogil=True)
def _pool(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    table: NDArray[np.int8],
    multipliers: NDArray[np.int16],
    columns: NDArray[np.int64],
) -> NDArray[np.int16]:
    filters = columns[1]
    pooled = np.full((len(offsets) - 1, filters), -32768, np.int16)
    total = np.zeros(filters, np.int16)
    for post in range(len(pooled)):
        best = pooled[post]
        for at in range(offsets[post], offsets[post + 1]):
            for distance in range(1, min(len(columns) - 1, at - offsets[post] + 1)):
                piece = ids[at - distance]
                row = table[piece, columns[distance] : columns[distance + 1]]
                multiplier = multipliers[piece]
                for n in range(len(row)):
                    total[n] += row[n] * multiplier
            row, multiplier = table[ids[at]], multipliers[ids[at]]
            for n in range(filters):
                best[n] = max(best[n], np.int16(total[n] + row[n] * multiplier))
                total[n] = 0
    return pooled


@njit(cache=True, nogil=True, fastmath=True)
def _classify(
    pooled: NDArray[np.int16],
    unit: NDArray[np.float32],
    bias: NDArray[np.float32],
    hidden_kernel: NDArray[np.float32],
    hidden_bias: NDArray[np.float32],
    output_kernel: NDArray[np.float32],
    output_bias: NDArray[np.float32],
) -> NDArray[np.float32]:
    """One post at a time: a matrix product could round a post differently in another batch."""
    probabilities = np.empty((len(pooled), len(output_bias)), np.float32)
    features, hidden = np.empty_like(bias), np.empty_like(hidden_bias)
    zero = np.float32(0)
    for post in range(len(pooled)):
        for n in range(len(features)):
            features[n] = max(np.float32(pooled[post, n]) * unit[n] + bias[n], zero)
        for n in range(len(hidden)):
            hidden[n] = max(_dot(features, hidden_kernel[n]) + hidden_bias[n], zero)
        result = probabilities[post]
        for n in range(len(result)):
            result[n] = _dot(hidden, output_kernel[n]) + output_bias[n]
        highest, total = result.max(), zero
        for n in range(len(result)):
            result[n] = np.exp(result[n] - highest)
            total += result[n]
        for n in range(len(result)):
            result[n] /= total
    return probabilities


@njit(cache=True, fastmath=True)
def _dot(left: NDArray[np.float32], right: NDArray[np.float32]) -> np.float32:
    total = np.float32(0)
    for n in range(len(left)):
        total += left[n] * right[n]
    return total
