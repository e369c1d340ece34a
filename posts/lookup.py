"""A table from strings to numbers that compiled loops can read.

Strings are arrays of code points, and are known by a 64-bit hash alone. The seed is random, so
nobody can write a word that takes the place of another.
"""

import secrets
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodwire.posts.memory import prefetch
from moodwire.posts.texts import LINE_END, Codes, to_codes

ABSENT = -1
_KEYS_AHEAD = 24


class Table(NamedTuple):
    slots: NDArray[np.uint64]  # rows of (hash, number + 1); 0 marks a free row
    seed: np.uint64


def empty_table(entries: int) -> Table:
    rows = 1 << (entries * 4 // 3).bit_length()
    return Table(np.zeros((rows, 2), np.uint64), np.uint64(secrets.randbits(64)))


def table_of_lines(text: str) -> Table:
    """Number the lines of `text`, each of which ends in a line end."""
    table = empty_table(text.count("\n") * 3 // 2)
    _insert_lines(table, to_codes(text))
    return table


@njit(cache=True)
def extend(key: np.uint64, code: int) -> np.uint64:
    """The hash of a string after one more character."""
    mixed = (key ^ np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(32))


@njit(cache=True)
def row_of(slots: NDArray[np.uint64], key: np.uint64) -> int:
    """The row that holds `key`, or the free row where it belongs."""
    last = len(slots) - 1
    row = int(np.int64(key) & last)
    while slots[row, 1] != 0 and slots[row, 0] != key:
        row = (row + 1) & last
    return row


@njit(cache=True)
def find(slots: NDArray[np.uint64], key: np.uint64) -> int:
    """The number stored under `key`, or ABSENT."""
    return int(np.int64(slots[row_of(slots, key), 1]) - 1)


@njit(cache=True)
def expect(slots: NDArray[np.uint64], key: np.uint64) -> None:
    """Have the processor fetch what `find` will read for `key`."""
    prefetch(slots.ctypes.data + int(np.int64(key) & (len(slots) - 1)) * slots.strides[0])


@njit(cache=True)
def find_all(slots: NDArray[np.uint64], keys: NDArray[np.uint64]) -> NDArray[np.int32]:
    """Several times faster than `find` in a loop, as it waits for many slots at once."""
    numbers = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        expect(slots, keys[min(at + _KEYS_AHEAD, len(keys) - 1)])
        numbers[at] = find(slots, keys[at])
    return numbers


@njit(cache=True)
def insert(slots: NDArray[np.uint64], key: np.uint64, number: int) -> None:
    row = row_of(slots, key)
    slots[row, 0] = key
    slots[row, 1] = number + 1


@njit(cache=True, nogil=True)
def _insert_lines(table: Table, codes: Codes) -> None:
    key, number = table.seed, 0
    for code in codes:
        if code == LINE_END:
            insert(table.slots, key, number)
            key, number = table.seed, number + 1
        else:
            key = extend(key, code)
