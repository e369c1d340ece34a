"""Lines of results to Kafka's batches, with no Python object for a line.

aiokafka's builder, which other producers use, would take a tenth of the worker's time. A test holds
these bytes to its own. Only the worker has Numba loaded anyway.
"""

from collections.abc import Sequence

import google_crc32c
import numpy as np
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBase as Layout
from numba import njit

from moodwire.models.result_lines import Bytes, Lines
from moodwire.posts.memory import copy_bytes
from moodwire.posts.texts import Offsets, offsets_from
from moodwire.stream.packing import RECORD_FRAMING_BYTES, Record, Rows

_MAGIC, _NO_ATTRIBUTES, _UNSET = 2, 0, -1
# A record has no attributes and no time of its own before its key, and no headers after its value.
_ZEROS_BEFORE, _ZEROS_AFTER = 2, 1
_HEADER_BYTES = Layout.HEADER_STRUCT.size


class KeyedLines:
    """Records whose values are the lines, less their ends."""

    def __init__(self, keys: list[bytes], lines: Lines) -> None:
        key_sizes = np.fromiter(map(len, keys), np.int64, len(keys))
        self.keys, self.lines = keys, lines
        self.sizes = key_sizes + np.diff(lines.offsets) - 1
        self._keys = np.frombuffer(b"".join(keys), np.uint8), offsets_from(key_sizes)

    @staticmethod
    def join(parts: Sequence["KeyedLines"]) -> "KeyedLines":
        if len(parts) == 1:
            return parts[0]
        keys = [key for part in parts for key in part.keys]
        return KeyedLines(keys, Lines.join([part.lines for part in parts]))

    def __getitem__(self, row: int) -> Record:
        return self.keys[row], self.lines.line(row)

    def batch(self, rows: Rows, timestamp: int) -> BatchBuilder:
        size = _HEADER_BYTES + self.sizes[rows].sum() + RECORD_FRAMING_BYTES * len(rows)
        buffer = bytearray(size)
        size = _frame(rows, *self._keys, *self.lines, np.frombuffer(buffer, np.uint8))
        del buffer[size:]
        return _Batch(buffer, len(rows), timestamp)


class _Batch(BatchBuilder):  # type: ignore[misc]
    def __init__(self, buffer: bytearray, records: int, timestamp: int) -> None:
        self._buffer, self._relative_offset, self._closed = buffer, records, True
        self._timestamp = timestamp

    def _set_producer_state(self, producer: int, epoch: int, sequence: int) -> None:
        """An idempotent producer calls this before it first sends the batch."""
        buffer, records = self._buffer, self._relative_offset
        Layout.HEADER_STRUCT.pack_into(
            *(buffer, 0, 0, len(buffer) - Layout.AFTER_LEN_OFFSET, _UNSET, _MAGIC, 0),
            *(_NO_ATTRIBUTES, records - 1, self._timestamp, self._timestamp),
            *(producer, epoch, sequence, records),
        )
        checksum = google_crc32c.value(memoryview(buffer).toreadonly()[Layout.ATTRIBUTES_OFFSET :])
        buffer[Layout.CRC_OFFSET : Layout.ATTRIBUTES_OFFSET] = checksum.to_bytes(4)


@njit(cache=True, nogil=True)
def _frame(
    rows: Rows, keys: Bytes, key_offsets: Offsets, lines: Bytes, offsets: Offsets, batch: Bytes
) -> int:
    """Write the records after the header of a batch of zeros, and return where they end."""
    at = int(np.int64(_HEADER_BYTES))  # a literal would compile the helpers twice
    for number, row in enumerate(rows):
        key, value = key_offsets[row + 1] - key_offsets[row], offsets[row + 1] - offsets[row] - 1
        size = (
            _ZEROS_BEFORE
            + _ZEROS_AFTER
            + _varint_size(number)
            + _varint_size(key)
            + key
            + _varint_size(value)
            + value
        )
        at = _write_varint(batch, at, size) + _ZEROS_BEFORE
        at = _write_varint(batch, _write_varint(batch, at, number), key)
        copy_bytes(batch.ctypes.data + at, keys.ctypes.data + key_offsets[row], key)
        at = _write_varint(batch, at + key, value)
        copy_bytes(batch.ctypes.data + at, lines.ctypes.data + offsets[row], value)
        at += value + _ZEROS_AFTER
    return at


@njit(cache=True)
def _varint_size(number: int) -> int:
    """A varint has seven bits a byte, the lowest first, and keeps one for the sign."""
    size = 1
    while 2 * number >> 7 * size:
        size += 1
    return size


@njit(cache=True)
def _write_varint(batch: Bytes, at: int, number: int) -> int:
    size = _varint_size(number)
    for place in range(size):
        batch[at + place] = 2 * number >> 7 * place & 0x7F | (0x80 if place < size - 1 else 0)
    return at + size
