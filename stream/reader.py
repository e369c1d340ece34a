"""Reads topics in batches, for the parts that are not the Faust worker."""

import logging
from collections.abc import Sequence
from typing import Self

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from moodwire.stream.kafka import Cluster, client_options
from moodwire.stream.topics import prefixed

log = logging.getLogger(__name__)

SESSION_TIMEOUT_SECONDS = 10
HEARTBEAT_SECONDS = 1


class Reader:
    """At-least-once reading: `fetch`, deal with the records, then `commit`.

    Use it as `async with Reader(cluster, "moodwire-monitor", [topic]) as reader`. On the embedded
    broker, producers wait for this reader's commits from the moment that it is constructed.
    """

    def __init__(self, cluster: Cluster, group: str, topics: Sequence[str]) -> None:
        self._group, self._topics = prefixed(group, cluster.settings), topics
        self._backpressure = cluster.backpressure
        self._fetched: dict[TopicPartition, int] = {}
        self._consumer = AIOKafkaConsumer(
            **client_options(cluster.settings),
            # The embedded broker makes a group wait 3 s, and no one is there to share with.
            group_id=None if self._backpressure else self._group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_uncommitted" if self._backpressure else "read_committed",
            fetch_max_wait_ms=cluster.fetch_wait_ms,
            session_timeout_ms=SESSION_TIMEOUT_SECONDS * 1000,
            heartbeat_interval_ms=HEARTBEAT_SECONDS * 1000,
        )
        self._consumer.subscribe(topics)
        if self._backpressure:
            self._backpressure.expect(self._group, topics)

    async def __aenter__(self) -> Self:
        await self._consumer.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._consumer.stop()

    async def fetch(self, wait: float = 1.0, most: int | None = None) -> list[ConsumerRecord]:
        """The records that have arrived, or none after `wait` seconds."""
        fetched = await self._consumer.getmany(timeout_ms=wait * 1000, max_records=most)
        records: list[ConsumerRecord] = []
        for partition, part in fetched.items():
            records += part
            self._fetched[partition] = part[-1].offset + 1
        return records

    async def commit(self) -> None:
        """Everything fetched so far has been dealt with."""
        offsets, self._fetched = self._fetched, {}
        if self._backpressure:
            self._backpressure.advance(self._group, offsets)
        elif offsets:
            try:
                await self._consumer.commit(offsets)
            except (CommitFailedError, IllegalStateError):
                log.info("Partitions moved before a commit; their last records will be read again")

    async def lag(self) -> int:
        """How many records wait to be fetched, as of the broker's last answer."""
        consumer, total = self._consumer, 0
        for partition in consumer.assignment():
            if (end := consumer.highwater(partition)) is not None:
                total += max(0, end - await consumer.position(partition))
        return total
