"""The dead letters on Kafka. A consumer group's offsets say how far they have been replayed."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from hashlib import sha256

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import DeadLetter, encode
from moodwire.stream.kafka import Cluster, client_options
from moodwire.stream.lean_records import Fetched, LeanConsumer
from moodwire.stream.monitor.batch import decode_batch
from moodwire.stream.publisher import Publisher
from moodwire.stream.reader import close_consumer
from moodwire.stream.replay.letters import Tally, post_in
from moodwire.stream.topics import prefixed

GROUP = "moodwire-replay"


async def list_letters(cluster: Cluster, show: Callable[[DeadLetter], None]) -> None:
    async with _reading(cluster, group=None) as consumer:
        async for letters, _ in _present_letters(consumer, cluster, from_start=True):
            for letter in letters:
                show(letter)


async def replay(cluster: Cluster, *, again: bool) -> Tally:
    """Send the posts back to `tweets.raw`: those since the last replay, or with `again` all."""
    tally, sent = Tally(), set[bytes]()
    async with (
        _reading(cluster, prefixed(GROUP, cluster.settings)) as consumer,
        Publisher(cluster) as publisher,
    ):
        async for letters, offsets in _present_letters(consumer, cluster, from_start=again):
            posts = [post for letter in letters if (post := post_in(letter))]
            records = []
            # A post that failed twice has two letters, and must not come to have four.
            for post in posts:
                if (digest := sha256(value := encode(post)).digest()) not in sent:
                    sent.add(digest)
                    records.append((post.id.encode(), value))
            await publisher.publish(cluster.topics.raw, records)
            await asyncio.wait_for(consumer.commit(offsets), cluster.settings.broker_timeout)
            tally.replayed += len(records)
            tally.left += len(letters) - len(posts)
    return tally


async def _present_letters(
    consumer: LeanConsumer, cluster: Cluster, *, from_start: bool
) -> AsyncIterator[tuple[list[DeadLetter], dict[TopicPartition, int]]]:
    """Letters, and the offsets after them. It ends where the topic now does, so it cannot loop."""
    topic, patience = cluster.topics.dead, cluster.settings.broker_timeout
    async with asyncio.timeout(patience):
        # Its public calls tell a topic's partitions only after a subscription.
        numbers = (await consumer._client.fetch_all_metadata()).partitions_for_topic(topic)
        partitions = [TopicPartition(topic, number) for number in numbers]
        consumer.assign(partitions)
        ends = await consumer.end_offsets(partitions)
        if from_start:
            for partition, start in (await consumer.beginning_offsets(partitions)).items():
                consumer.seek(partition, start)
    for partition, end in sorted(ends.items()):
        while True:
            async with asyncio.timeout(patience):
                fetched: list[Fetched] = []
                consumer.make_room()
                while not fetched and await consumer.position(partition) < end:
                    fetched = (await consumer.getmany(partition, timeout_ms=500)).get(partition, [])
            if not (records := [record for record in fetched if record.offset < end]):
                break
            letters = decode_batch(records, cluster.topics, time.time()).dead_letters
            yield letters, {partition: records[-1].offset + 1}


@asynccontextmanager
async def _reading(cluster: Cluster, group: str | None) -> AsyncIterator[LeanConsumer]:
    consumer = LeanConsumer(
        **client_options(cluster.settings),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
    )
    try:
        await consumer.start()
        yield consumer
    except (KafkaError, TimeoutError) as error:
        raise MoodwireError(
            f"cannot read {cluster.topics.dead}: {str(error) or 'no answer'}; "
            "check the broker and this user's rights"
        ) from None
    finally:
        await close_consumer(consumer)
