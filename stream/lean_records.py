"""Fetched records as small structs, made a batch at a time and within a limit on memory.

aiokafka's own way costs a tenth of all that a post costs us. It still checks each batch, and passes
over aborted transactions. This builds on its private API.
"""

from collections import OrderedDict
from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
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
    """Only `getmany` reads. It gives `Fetched` records, and after many bytes awaits `make_room`."""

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
            answer._partition_records = _Records(origin, answer._partition_records, self)
            answer.getall = partial(_take, answer)
        super().__setitem__(origin, answer)


def _take(answer: FetchResult, most: int) -> list[Fetched]:
    if not answer.check_assignment(answer._topic_partition):
        return []
    records: _Records = answer._partition_records
    taken = records.take(most)
    answer._update_position()
    if records.ended:
        answer._partition_records = None
        del answer.getall  # a cycle, which would bring on pauses for garbage collection
    return taken


class _Records:
    """One partition's answer, in place of aiokafka's `PartitionRecords`."""

    def __init__(self, origin: TopicPartition, theirs: Any, answers: _Answers) -> None:
        self.next_fetch_offset: int = theirs.next_fetch_offset
        self.ended = False
        self._theirs, self._answers = theirs, answers
        theirs._records = _WholeBatches(theirs._records)
        theirs._consumer_record = lambda _, whole: whole.batch
        self._unpacked = self._unpack(*origin)

    def take(self, most: int) -> list[Fetched]:
        taken: list[Any] = list(islice(takewhile(bool, self._unpacked), most))
        if self.ended:
            self.next_fetch_offset = self._theirs.next_fetch_offset
        elif taken:
            self.next_fetch_offset = taken[-1].offset + 1
        return taken

    def _unpack(self, topic: str, partition: int) -> Iterator[Fetched | None]:
        """None stands for a lack of room."""
        answers, start = self._answers, self.next_fetch_offset
        for batch in self._theirs:
            while answers.room <= 0:
                yield None
            # The oldest formats do not say.
            is_compressed = getattr(batch, "compression_type", True)
            try:
                for record in batch:
                    if (offset := record.offset) >= start:
                        key, value = record.key, record.value
                        if is_compressed:
                            answers.room -= len(key or b"") + len(value or b"")
                        yield Fetched(topic, partition, offset, record.timestamp, key, value)
            except UnpackingError as error:
                answers.room = 0  # the attempt took time, and the next batch may be alike
                last = batch.next_offset - 1
                fault = f"offsets {start} to {last} were not read: their batch {error}"
                yield Fetched(topic, partition, last, None, None, None, fault)
            start = batch.next_offset
        self.ended = True


class _WholeBatches:
    """Shows aiokafka each batch of records as if it held just one, itself."""

    def __init__(self, batches: Any) -> None:
        self._batches, self.has_next = batches, batches.has_next

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        return batch if batch.is_control_batch else _Whole(batch)


class _Whole:
    is_control_batch = False

    def __init__(self, batch: Any) -> None:
        self.batch, self.validate_crc = batch, batch.validate_crc
        self.producer_id, self.is_transactional = batch.producer_id, batch.is_transactional
        self.base_offset, self.next_offset = getattr(batch, "base_offset", None), batch.next_offset
        self.offset = self.next_offset - 1

    def __iter__(self) -> Iterator["_Whole"]:
        return iter((self,))
