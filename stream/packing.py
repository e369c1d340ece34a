"""Sorts keyed records into Kafka's batches."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from aiokafka.producer.message_accumulator import BatchBuilder
from numpy.typing import NDArray

from moodwire.posts.texts import offsets_from
from moodwire.stream.partitioner import partitions_of

Record = tuple[bytes, bytes]
Rows = NDArray[np.intp]

# The most that a batch adds to a record's key and value.
RECORD_FRAMING_BYTES = 23
_BATCH_BYTES = 900_000


class Records(Protocol):
    keys: list[bytes]
    sizes: NDArray[np.int64]  # of each key and its value together

    def __getitem__(self, row: int, /) -> Record: ...

    def batch(self, rows: Rows, timestamp: int) -> BatchBuilder: ...


class Pairs:
    def __init__(self, records: Sequence[Record]) -> None:
        self._records, self.keys = records, [key for key, _ in records]
        self.sizes = np.array([len(key) + len(value) for key, value in records], np.int64)

    def __getitem__(self, row: int) -> Record:
        return self._records[row]

    def batch(self, rows: Rows, timestamp: int) -> BatchBuilder:
        batch = BatchBuilder(np.iinfo(np.int32).max, compression_type=0)
        # aiokafka's compiled builder is called directly, as its wrapper doubles the cost.
        append, no_headers = batch._builder.append, list[Any]()
        for offset, (key, value) in enumerate(map(self._records.__getitem__, rows.tolist())):
            append(offset, timestamp, key, value, no_headers)
        batch._relative_offset = len(rows)
        return batch


def in_batches(
    records: Records, partitions: int, largest: int
) -> Iterator[tuple[int, BatchBuilder]]:
    """Each with its partition, in order. Records of over `largest` bytes are left out."""
    chosen, fits = partitions_of(records.keys, partitions), records.sizes <= largest
    room, now = min(largest, _BATCH_BYTES), int(time.time() * 1000)
    for partition in np.bincount(chosen).nonzero()[0].tolist():
        rows = np.flatnonzero((chosen == partition) & fits)
        offsets, start = offsets_from(records.sizes[rows] + RECORD_FRAMING_BYTES), 0
        while start < len(rows):
            stop = max(start + 1, int(offsets.searchsorted(offsets[start] + room)) - 1)
            yield partition, records.batch(rows[start:stop], now)
            start = stop
