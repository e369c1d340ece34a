"""The CPU engine.

A convolution over embeddings is linear, so what a piece adds to each filter, at each distance
behind the current position, can be multiplied out beforehand. Scoring is then adding rows of small
integers and keeping the maximum.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.models.artifact import ArtifactError
from moodwire.models.encoder import Pieces
from moodwire.models.vectors import add_row, filled, maximum, store
from moodwire.models.weights import Layer, Weights
from moodwire.posts.memory import CACHE_LINE, aligned_copy, aligned_zeros, prefetch

# The shipped model takes 55 MB. A small file can describe a far larger table.
MAX_TABLE_BYTES = 8_000_000_000
# Pieces are folded when first met, so that a short job starts at once.
_FOLDED_AT_ONCE = 2048
_PIECES_AHEAD = 24
# As much as the registers of a usual processor hold.
_FILTERS_AT_ONCE, _UNITS_AT_ONCE, _ROWS_AT_ONCE = 128, 16, 4
_LOWEST = np.int16(-32768)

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
        reach = [int((widths > distance).sum()) for distance in range(widths.max())]
        # Empty columns make each distance's part a whole number of groups.
        spare = [-filters % _FILTERS_AT_ONCE for filters in reach]
        self._columns = np.cumsum([0, *np.add(reach, spare)])
        if len(weights.embeddings) * self._columns[-1] > MAX_TABLE_BYTES:
            raise ArtifactError(
                f"the model would take over {MAX_TABLE_BYTES:,} bytes to serve; "
                "train one with fewer filters or a smaller vocabulary"
            )

        # A table entry is int8 times its row's multiplier, in a unit for each filter that is
        # chosen so that no sum can leave int16.
        longest = _longest_row(weights.embeddings)
        largest = np.linalg.norm(by_distance, axis=1).sum(axis=0) * longest
        unit = np.maximum(largest / 30_000, 1e-12).astype(np.float32)
        parts = zip(by_distance / unit, reach, spare, strict=True)
        kernels = np.hstack([np.pad(k[:, :used], ((0, 0), (0, more))) for k, used, more in parts])
        self._taps = _in_groups(kernels, np.zeros(self._columns[-1]))
        self._table = aligned_zeros((len(self._embeddings), self._columns[-1]), np.int8)
        self._multipliers = np.zeros(len(self._embeddings), np.int16)

        bias = np.concatenate([bias for _, bias in weights.convolutions])[order]
        self._unit, self._bias = unit, bias.astype(np.float32)
        self._hidden = _in_groups(weights.hidden.kernel[order], weights.hidden.bias)
        self._output, self._labels = _in_groups(*weights.output), len(weights.output.bias)

    def warm(self) -> None:
        self._fold(np.arange(len(self._table), dtype=np.int32))

    def predict(self, pieces: Pieces) -> Floats:
        pooled = self._pooled(pieces)
        return _classify(pooled, self._unit, self._bias, self._hidden, self._output, self._labels)

    def features(self, pieces: Pieces) -> Floats:
        """Each filter's strongest response to each post, the widest filters first."""
        unit, bias = self._unit, self._bias
        features: Floats = np.maximum(self._pooled(pieces)[:, : len(unit)] * unit + bias, 0)
        return features

    def _pooled(self, pieces: Pieces) -> NDArray[np.int16]:
        if len(self._embeddings):
            self._fold(pieces.ids)
        return _pool(pieces.ids, pieces.offsets, self._table, self._multipliers, self._columns)

    def _fold(self, ids: NDArray[np.int32]) -> None:
        new = np.unique(_not_folded(ids, self._multipliers))
        for first in range(0, len(new), _FOLDED_AT_ONCE):
            pieces = new[first : first + _FOLDED_AT_ONCE]
            vectors = self._embeddings[pieces].astype(np.float32)
            _fold(pieces, vectors, self._taps, self._table, self._multipliers)
        if len(new) and self._multipliers.all():
            self._embeddings = self._embeddings[:0].copy()  # they are all in the table now


def _in_groups(kernel: NDArray[np.floating], bias: NDArray[np.floating]) -> Layer:
    """As `_dense` reads it: group by group, with empty units to fill the last."""
    spare = 0, -len(bias) % _UNITS_AT_ONCE
    groups = np.pad(kernel, ((0, 0), spare)).reshape(len(kernel), -1, _UNITS_AT_ONCE).swapaxes(0, 1)
    return Layer(aligned_copy(groups, np.float32), aligned_copy(np.pad(bias, spare), np.float32))


def _longest_row(matrix: NDArray[np.floating]) -> float:
    parts = (part.astype(np.float32) for part in np.array_split(matrix, len(matrix) // 4096 + 1))
    return float(np.sqrt(max(np.einsum("ij,ij->i", part, part).max() for part in parts)))


@njit(cache=True, nogil=True)
def _not_folded(ids: NDArray[np.int32], multipliers: NDArray[np.int16]) -> NDArray[np.int32]:
    return np.array([piece for piece in ids if not multipliers[piece]], np.int32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fold(
    pieces: NDArray[np.int32],
    vectors: Floats,
    taps: Layer,
    table: NDArray[np.int8],
    multipliers: NDArray[np.int16],
) -> None:
    """Not by BLAS, whose threads spin, and whose rounding depends on the other pieces at hand."""
    inputs = np.zeros((_ROWS_AT_ONCE, vectors.shape[1]), np.float32)
    exact = np.empty((_ROWS_AT_ONCE, table.shape[1]), np.float32)
    for first in range(0, len(pieces), _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, len(pieces) - first)
        for row in range(count):
            for n in range(vectors.shape[1]):
                inputs[row, n] = vectors[first + row, n]
        _dense(inputs, taps, exact)
        for row in range(count):
            piece, largest = pieces[first + row], np.int32(0)
            for n in range(table.shape[1]):
                largest = max(largest, np.int32(abs(exact[row, n])))
            multipliers[piece] = largest // 127 + 1
            multiplier = np.float32(multipliers[piece])
            for n in range(table.shape[1]):
                table[piece, n] = np.rint(exact[row, n] / multiplier)


@njit(cache=True, nogil=True)
def _pool(
    ids: NDArray[np.int32],
    offsets: NDArray[np.int64],
    table: NDArray[np.int8],
    multipliers: NDArray[np.int16],
    columns: NDArray[np.int64],
) -> NDArray[np.int16]:
    """`columns` has where the table's part for each distance begins, and where the last ends."""
    filters, row_size = columns[1], columns[-1]
    pooled = np.empty((len(offsets) - 1, filters), np.int16)
    widths = [(np.diff(columns) > first).sum() for first in range(0, filters, _FILTERS_AT_ONCE)]
    for post in range(len(pooled)):
        start, end = offsets[post], offsets[post + 1]
        for group, width in enumerate(widths):
            first, best = group * _FILTERS_AT_ONCE, filled(_LOWEST, _FILTERS_AT_ONCE)
            for at in range(start, end):
                total = filled(np.int16(0), _FILTERS_AT_ONCE)
                # An unsigned index spares the test for a negative one.
                coming = ids[np.uint64(min(at + _PIECES_AHEAD, len(ids) - 1))]
                for distance in range(min(width, at - start + 1)):
                    piece, column = ids[np.uint64(at - distance)], columns[np.uint64(distance)]
                    for line in range(0, _FILTERS_AT_ONCE, CACHE_LINE):
                        prefetch(table.ctypes.data + coming * row_size + column + first + line)
                    place = piece * row_size + column + first
                    total = add_row(total, table, place, multipliers[np.uint64(piece)])
                best = maximum(best, total)
            store(best, pooled, post * filters + first)
    return pooled


@njit(cache=True, nogil=True, fastmath=True)
def _classify(
    pooled: NDArray[np.int16], unit: Floats, bias: Floats, hidden: Layer, output: Layer, labels: int
) -> Floats:
    """Not a matrix product, which could round a post differently in another batch."""
    probabilities = np.empty((len(pooled), labels), np.float32)
    features = np.zeros((_ROWS_AT_ONCE, len(bias)), np.float32)
    units = np.empty((_ROWS_AT_ONCE, len(hidden.bias)), np.float32)
    logits = np.empty((_ROWS_AT_ONCE, len(output.bias)), np.float32)
    zero = np.float32(0)
    for first in range(0, len(pooled), _ROWS_AT_ONCE):
        posts = min(_ROWS_AT_ONCE, len(pooled) - first)
        for post in range(posts):
            for n in range(len(bias)):
                strongest = np.float32(pooled[first + post, n])
                features[post, n] = max(strongest * unit[n] + bias[n], zero)
        _dense(features, hidden, units)
        for post in range(posts):
            for n in range(units.shape[1]):
                units[post, n] = max(units[post, n], zero)
        _dense(units, output, logits)
        for post in range(posts):
            _softmax(logits, post, probabilities, first + post)
    return probabilities


@njit(cache=True)
def _dense(inputs: Floats, layer: Layer, outputs: Floats) -> None:
    """Four rows at once, as fetching a weight takes longer than using it."""
    kernel, bias = layer
    units, depth = len(bias), kernel.shape[1]
    for first in range(0, units, _UNITS_AT_ONCE):
        a = b = c = d = add_row(filled(np.float32(0), _UNITS_AT_ONCE), bias, first, 1)
        for n in range(depth):
            place = first * depth + n * _UNITS_AT_ONCE
            a = add_row(a, kernel, place, inputs[0, n])
            b = add_row(b, kernel, place, inputs[1, n])
            c = add_row(c, kernel, place, inputs[2, n])
            d = add_row(d, kernel, place, inputs[3, n])
        store(a, outputs, first)
        store(b, outputs, units + first)
        store(c, outputs, 2 * units + first)
        store(d, outputs, 3 * units + first)


@njit(cache=True, fastmath=True)
def _softmax(logits: Floats, row: int, results: Floats, post: int) -> None:
    highest, total = logits[row, 0], np.float32(0)
    for n in range(results.shape[1]):
        highest = max(highest, logits[row, n])
    for n in range(results.shape[1]):
        results[post, n] = np.exp(logits[row, n] - highest)
        total += results[post, n]
    for n in range(results.shape[1]):
        results[post, n] /= total
