import asyncio
from unittest.mock import AsyncMock

import pytest
from aiokafka.errors import UnknownTopicOrPartitionError
from aiokafka.partitioner import DefaultPartitioner
from hypothesis import given
from hypothesis import strategies as st

from moodwire.stream.partitioner import partitions_of
from moodwire.stream.publisher import Publisher, TooLargeError
from moodwire.stream.reader import Reader
from tests.support.kafka import consume, produce


@pytest.fixture(params=["kafka_cluster", "embedded_cluster"])
def cluster(request):
    return request.getfixturevalue(request.param)


@given(st.lists(st.binary(max_size=40), min_size=1), st.integers(1, 50))
def test_a_batch_of_keys_is_hashed_as_single_keys_are(keys, partitions):
    numbers = list(range(partitions))
    expected = [DefaultPartitioner()(key, numbers, numbers) for key in keys]
    assert partitions_of(keys, partitions).tolist() == expected


async def test_a_key_goes_where_a_java_client_puts_it_and_keeps_its_order(cluster):
    keys, topic = [f"at://post/{number}".encode() for number in range(100)], cluster.topics.raw
    produce(cluster.settings.broker, topic, [(key, b"1") for key in keys], partitioner="murmur2")
    async with Publisher(cluster) as publisher:
        await asyncio.gather(
            publisher.publish(topic, [(key, value) for value in (b"2", b"3") for key in keys]),
            publisher.publish(topic, [(key, b"4") for key in keys]),
        )
    messages = consume(cluster.settings.broker, topic)
    for key in keys:
        versions = [message for message in messages if message.key() == key]
        assert [message.value() for message in versions] == [b"1", b"2", b"3", b"4"]
        assert len({message.partition() for message in versions}) == 1


async def test_a_record_too_large_is_named_and_the_others_are_delivered(cluster):
    topic = cluster.topics.raw
    async with Publisher(cluster) as publisher:
        largest = bytes(publisher.largest_record(topic) - 1)
        records = [(b"k", b"before"), (b"k", largest + b"!"), (b"k", largest), (b"k", b"after")]
        with pytest.raises(TooLargeError) as refusal:
            await publisher.publish(topic, records)
    assert refusal.value.records == [records[1]]
    values = [message.value() for message in consume(cluster.settings.broker, topic)]
    assert values == [b"before", largest, b"after"]


async def test_a_broker_that_is_slow_to_name_the_partitions_is_waited_for(embedded_cluster):
    async with Publisher(embedded_cluster) as publisher:
        topic = publisher.topics.raw
        answers = [UnknownTopicOrPartitionError(), await publisher._producer.partitions_for(topic)]
        publisher._producer.partitions_for = AsyncMock(side_effect=answers)
        await publisher.publish(topic, [(b"1", b"{}")])
    assert len(consume(embedded_cluster.settings.broker, topic)) == 1


async def test_the_embedded_broker_drops_nothing_for_a_slow_consumer(embedded_cluster):
    topic, seen = embedded_cluster.topics.raw, []
    records = [(b"one partition", b"%5d" % number * 2000) for number in range(3000)]
    reader = Reader(embedded_cluster, "slow", [topic])

    async def read_slowly():
        await asyncio.sleep(0.5)
        while True:
            seen.extend(record.value for record in await reader.fetch(most=200))
            await asyncio.sleep(0.01)
            await reader.commit()

    async with reader, Publisher(embedded_cluster) as publisher:
        reading = asyncio.create_task(read_slowly())
        await publisher.publish(topic, records)
        await publisher.settled()
        reading.cancel()
    assert seen == [value for _, value in records]


async def test_a_reader_resumes_after_its_last_commit(kafka_cluster):
    topic = kafka_cluster.topics.scored
    produce(kafka_cluster.settings.broker, topic, [(b"k", b"done"), (b"k", b"not done")])
    async with Reader(kafka_cluster, "group", [topic]) as reader:
        await reader.fetch(wait=60, most=1)
        await reader.commit()
        assert await reader.lag() == 1
        await reader.fetch(wait=60)
    async with Reader(kafka_cluster, "group", [topic]) as reader:
        assert [record.value for record in await reader.fetch(wait=60)] == [b"not done"]
