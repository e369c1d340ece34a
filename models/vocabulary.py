"""Tokens to the ids of their word pieces, longest piece first."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.posts.lookup import ABSENT, Table, expect, extend, find, table_of_lines
from moodwire.posts.texts import LINE_END, SPACE, Codes

RESERVED = ("[PAD]", "[UNK]")
PADDING, UNKNOWN = range(2)
# Marks a piece that does not start its word.
CONTINUATION = "##"
LONGEST_PIECE = 24
_HASH_SIGN = ord("#")


class Vocabulary:
    def __init__(self, pieces: Sequence[str]) -> None:
        self.pieces = pieces
        self._table = table_of_lines(self.to_text())

    def __len__(self) -> int:
        return len(self.pieces)

    def to_text(self) -> str:
        return "\n".join(self.pieces) + "\n"

    def split(self, lines: Codes) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """The piece ids of cleaned lines, and where each line's ids end."""
        return _split(self._table, lines)


@njit(cache=True, nogil=True)
def _split(table: Table, codes: Codes) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    ids = np.empty(len(codes), np.int32)
    ends = np.empty(len(codes), np.int64)
    keys = np.empty(LONGEST_PIECE, np.uint64)
    inside_word = extend(extend(table.seed, _HASH_SIGN), _HASH_SIGN)
    count = lines = at = 0
    while at < len(codes):
        if codes[at] <= SPACE:
            if codes[at] == LINE_END:
                ends[lines] = count
                lines += 1
            at += 1
            continue
        key = table.seed if at == 0 or codes[at - 1] <= SPACE else inside_word
        length = 0
        while length < LONGEST_PIECE and at + length < len(codes) and codes[at + length] > SPACE:
            keys[length] = key = extend(key, codes[at + length])
            expect(table.slots, key)
            length += 1
        piece = find(table.slots, key)
        while piece == ABSENT and length > 1:
            length -= 1
            piece = find(table.slots, keys[length - 1])
        ids[count] = UNKNOWN if piece == ABSENT else piece
        count += 1
        at += length
    return ids[:count], ends[:lines]
