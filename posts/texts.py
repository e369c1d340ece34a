"""Texts as arrays of code points, which is how the matcher and the model both read them."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]  # code points
Offsets = NDArray[np.int64]
SPACE, LINE_END = map(ord, " \n")


class Texts(Sequence[str]):
    """Text i is `codes[offsets[i]:offsets[i + 1]]`, with a space added at its end."""

    def __init__(self, codes: Codes, offsets: Offsets) -> None:
        self.codes, self.offsets = codes, offsets

    @staticmethod
    def of(texts: Sequence[str]) -> "Texts":
        if isinstance(texts, Texts):
            return texts
        return Texts(to_codes(" ".join([*texts, ""])), offsets_of(texts))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Texts": ...
    def __getitem__(self, index: int | slice) -> "str | Texts":
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return from_codes(self.codes[self.offsets[chosen] : self.offsets[chosen + 1] - 1])
        if chosen.step != 1 or chosen.stop < chosen.start:
            raise IndexError("texts are sliced only into runs")
        offsets = self.offsets[chosen.start : chosen.stop + 1]
        return Texts(self.codes[offsets[0] : offsets[-1]], offsets - offsets[0])


def to_codes(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_codes(codes: Codes) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


def offsets_of(texts: Sequence[str]) -> Offsets:
    if isinstance(texts, Texts):
        return texts.offsets
    return offsets_from(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)


def offsets_from(sizes: NDArray[np.int64]) -> Offsets:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def in_parts(offsets: Offsets, size: int, most: int | None = None) -> Iterator[slice]:
    """Runs of at most `most` items, each ending with the item that takes it to `size`."""
    start, count = 0, len(offsets) - 1
    while start < count:
        stop = min(int(offsets.searchsorted(offsets[start] + size)), start + (most or count), count)
        yield slice(start, stop)
        start = stop
