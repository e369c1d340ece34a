"""Writes keyed records to Kafka in whole batches, and returns only once they are delivered."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError, UnknownTopicOrPartitionError
from aiokafka.producer.message_accumulator import BatchBuilder

from moodwire.posts.errors import MoodwireError
from moodwire.stream.kafka import Cluster, client_options
from moodwire.stream.packing import Pairs, Record, Records, in_batches

# A batch's header and one record's framing, rounded up.
_FRAMING_BYTES = 100


class DeliveryError(MoodwireError):
    """Kafka may not have the records. The publisher is of no further use."""


class TooLargeError(MoodwireError):
    """These records exceed the topic's limit. All the others were delivered."""

    def __init__(self, topic: str, limit: int, records: list[Record]) -> None:
        super().__init__(
            f"{len(records)} records exceed the {limit:,} bytes that {topic} takes; "
            "raise its max.message.bytes"
        )
        self.records = records


class Publisher:
    """An idempotent producer. Use it as `async with Publisher(cluster) as publisher`."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.topics = cluster.topics
        # The offset after the last record that this publisher delivered.
        self.ends: dict[TopicPartition, int] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._producer = AIOKafkaProducer(
            **client_options(cluster.settings), enable_idempotence=True
        )

    async def __aenter__(self) -> Self:
        try:
            async with self._delivering("connect to Kafka"):
                await self._producer.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        # Whatever is still queued was never reported as delivered, so it need not be waited for.
        with suppress(TimeoutError, KafkaError):
            await asyncio.wait_for(self._producer.stop(), 2)
        await self._producer.client.close()

    def largest_record(self, topic: str) -> int:
        """The most bytes that a key and its value may have together."""
        return self.cluster.batch_limit(topic) - _FRAMING_BYTES

    async def publish(self, topic: str, records: Sequence[Record]) -> None:
        """Deliver (key, value) pairs. Those of one key keep their order, also between calls."""
        await self.send(topic, Pairs(records))

    async def send(self, topic: str, records: Records) -> None:
        """As `publish`, for records in another form."""
        if not records.keys:
            return
        largest = self.largest_record(topic)
        async with self._turns[topic]:
            async with self._delivering(f"deliver to {topic}"):
                partitions = await self._count_partitions(topic)
            deliveries = [
                await self._send_batch(batch, TopicPartition(topic, partition))
                for partition, batch in in_batches(records, partitions, largest)
            ]
        async with self._delivering(f"deliver to {topic}"):
            await asyncio.gather(*deliveries)
        if too_large := (records.sizes > largest).nonzero()[0].tolist():
            raise TooLargeError(topic, largest, [records[row] for row in too_large])

    async def settled(self) -> None:
        """Wait until all that was delivered would outlast this process.

        Kafka already keeps it. The embedded broker does not, so there this waits until the
        records, and the results that come of them, have passed every consumer.
        """
        if self.cluster.backpressure:
            await self.cluster.backpressure.settle(self.topics)

    async def _count_partitions(self, topic: str) -> int:
        # aiokafka calls the topic unknown when the broker has merely not answered for 40 s.
        while True:
            with suppress(UnknownTopicOrPartitionError):
                return len(await self._producer.partitions_for(topic))

    async def _send_batch(self, batch: BatchBuilder, to: TopicPartition) -> "asyncio.Future[Any]":
        backpressure = self.cluster.backpressure
        # Waiting for a slow consumer is no fault of the broker's, so it has no time limit.
        written = backpressure and await backpressure.reserve(to, batch.size())
        async with self._delivering(f"deliver to {to.topic}"):
            delivery = await self._enqueue(batch, to)

        def account(done: "asyncio.Future[Any]") -> None:
            if not done.cancelled() and not done.exception():
                self.ends[to] = done.result().offset + batch.record_count()
                if written:
                    written(self.ends[to])

        delivery.add_done_callback(account)
        # A caller that gives up must not stop the account of what is written.
        return asyncio.shield(delivery)

    async def _enqueue(self, batch: BatchBuilder, to: TopicPartition) -> Any:
        # aiokafka gives up on a full queue after 40 s; how long to wait is our setting's to say.
        while True:
            with suppress(KafkaTimeoutError):
                return await self._producer.send_batch(batch, to.topic, partition=to.partition)

    @asynccontextmanager
    async def _delivering(self, action: str) -> AsyncIterator[None]:
        settings = self.cluster.settings
        try:
            async with asyncio.timeout(settings.broker_timeout):
                yield
        except (TimeoutError, KafkaError) as error:
            cause = str(error) or f"no answer for {settings.broker_timeout:g} s"
            raise DeliveryError(
                f"could not {action}: {cause}; check the broker at {settings.broker}"
            ) from None
