"""Fetched records as small structs, made a batch at a time and within a limit on memory.

aiokafka's own way costs a tenth of all that a post costs us. It still checks each batch, and passes
over aborted transactions. This builds on its private API.
"""

from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import FetchResult
from msgspec import Struct

from moodwire.stream.unpacking import UnpackingError, limit_unpacking

_RECORDS_AT_ONCE = 10_000
# Kafka bounds a fetch only by its packed size.
_UNPACKED_BYTES_AT_ONCE = 16_000_000


class Fetched(Struct, gc=False):
    topic: str
    partition: int
    offset: int
    timestamp: int | None  # in milliseconds
    key: bytes | None
    value: bytes | None
    # Set if this stands for a whole batch that could not be unpacked. `offset` is then its last.
    fault: str | None = None


class LeanConsumer(AIOKafkaConsumer):  # type: ignore[misc]
    """`getmany` gives `Fetched` records. After many bytes, it gives none until `make_room`."""

    def __init__(self, **options: Any) -> None:
        limit_unpacking()
        super().__init__(max_poll_records=_RECORDS_AT_ONCE, **options)
        self._answers = _Answers()

    async def start(self) -> None:
        await super().start()
        self._answers.update(self._fetcher._records)
        self._fetcher._records = self._answers

    def make_room(self) -> None:
        self._answers.room = _UNPACKED_BYTES_AT_ONCE


class _Answers(OrderedDict[TopicPartition, Any]):
    """Where a consumer keeps each partition's answer, which it unpacks only when asked."""

    room = _UNPACKED_BYTES_AT_ONCE

    def __setitem__(self, origin: TopicPartition, answer: Any) -> None:
        if isinstance(answer, FetchResult):
            answer._partition_records = _Records(origin, answer._partition_records)
            answer.getall = partial(self._take, answer)
        super().__setitem__(origin, answer)

    def _take(self, answer: FetchResult, most: int) -> list[Fetched]:
        taken: list[Fetched] = []
        if not answer.check_assignment(answer._topic_partition):
            return taken
        while answer.has_more() and len(taken) < most and self.room > 0:
            records: _Records = answer._partition_records
            some = records.take(most - len(taken))
            answer._update_position()
            if some is None:
                answer._partition_records = None
            elif some and some[0].fault:
                taken += some
                self.room = 0  # the attempt took time, and the next batch may be alike
            else:
                taken += some
                if records.is_compressed:
                    self.room -= sum([len(r.key or b"") + len(r.value or b"") for r in some])
        return taken


class _Records:
    """One partition's answer, in place of aiokafka's `PartitionRecords`."""

    def __init__(self, origin: TopicPartition, theirs: Any) -> None:
        self.next_fetch_offset: int = theirs.next_fetch_offset
        self.is_compressed = False
        self._origin, self._batches = origin, theirs
        self._in_hand: Iterator[Fetched] | None = None
        theirs._records = _WholeBatches(theirs._records)
        theirs._consumer_record = lambda _, whole: whole.batch

    def take(self, most: int) -> list[Fetched] | None:
        """The next records of one batch, or None after the last batch."""
        if self._in_hand is None:
            if (batch := next(self._batches, None)) is None:
                self.next_fetch_offset = self._batches.next_fetch_offset
                return None
            # The oldest formats do not say.
            self.is_compressed = bool(getattr(batch, "compression_type", True))
            self._in_hand = _unpack(batch, self._origin, self.next_fetch_offset)
        some = list(islice(self._in_hand, most))
        if len(some) == most:
            self.next_fetch_offset = some[-1].offset + 1
        else:
            self._in_hand, self.next_fetch_offset = None, self._batches.next_fetch_offset
        return some


def _unpack(batch: Any, origin: TopicPartition, start: int) -> Iterator[Fetched]:
    topic, partition = origin
    try:
        for record in batch:
            if (offset := record.offset) >= start:
                yield Fetched(topic, partition, offset, record.timestamp, record.key, record.value)
    except UnpackingError as error:
        yield Fetched(topic, partition, batch.next_offset - 1, None, None, None, str(error))


class _WholeBatches:
    """Shows aiokafka each batch of records as if it held just one, itself."""

    def __init__(self, batches: Any) -> None:
        self._batches, self.has_next = batches, batches.has_next

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        return batch if batch.is_control_batch else _Whole(batch)


class _Whole:
    def __init__(self, batch: Any) -> None:
        self.batch, self.offset = batch, batch.next_offset - 1

    def __getattr__(self, name: str) -> Any:
        return getattr(self.batch, name)

    def __iter__(self) -> Iterator["_Whole"]:
        yield self
