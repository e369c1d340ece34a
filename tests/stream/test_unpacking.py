"""Compressed batches, from real Kafka: what they unpack to is bounded, and nothing is passed by."""

import json

import pytest

from moodwire.stream import unpacking
from moodwire.stream.kafka import connect
from moodwire.stream.reader import Reader
from tests.support.kafka import committed, create_topic, produce
from tests.support.worker import eventually, post, results, running_worker

OLDEST_FORMAT = {"message.format.version": "0.10.0"}


async def one_partition(settings, config=None):
    await create_topic(settings, "tweets.raw", 1, config or {})
    return await connect(settings)


def send(cluster, records, codec):
    options = {"compression.type": codec, "message.max.bytes": 10**8, "linger.ms": 1000}
    produce(cluster.settings.broker, cluster.topics.raw, records, **options)


@pytest.mark.parametrize(
    ("codec", "config"), [("gzip", {}), ("lz4", {}), ("gzip", OLDEST_FORMAT)], ids=str
)
async def test_a_batch_past_the_limit_is_one_dead_letter(
    kafka_settings, tmp_path, monkeypatch, codec, config
):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 500_000)
    cluster = await one_partition(kafka_settings, config)
    for records in [post(1), post(2)], [post(3, "a" * 600_000)], [post(4)]:
        send(cluster, records, codec)
    async with running_worker(cluster, tmp_path) as worker:
        await eventually(lambda: worker.metric("batch_size_posts_sum") == 4)
    assert sorted(result["id"] for result in results(cluster)) == ["1", "2", "4"]
    [letter] = results(cluster, "dead")
    assert (letter["offset"], letter["value"]) == (2, None)
    assert letter["reason"].startswith("offsets 2 to 2 were not read")
    assert letter["reason"].endswith("unpacks to over 500,000 bytes")
    group = f"{kafka_settings.topic_prefix}moodwire-worker"
    assert committed(kafka_settings.broker, group, cluster.topics.raw) == 4


async def test_a_fetch_of_many_packed_batches_comes_in_bounded_parts(kafka_settings):
    cluster = await one_partition(kafka_settings)
    send(cluster, [post(number, "a" * 90_000) for number in range(600)], "gzip")
    ids = []
    async with Reader(cluster, "test", [cluster.topics.raw]) as reader:
        while len(ids) < 600:
            records = await reader.fetch(linger=0.1)
            assert sum(len(record.value) for record in records) < 18_000_000
            ids += [int(json.loads(record.value)["id"]) for record in records]
    assert ids == list(range(600))


@pytest.mark.parametrize("config", [{}, OLDEST_FORMAT], ids=["current", "oldest"])
@pytest.mark.parametrize("codec", ["none", "snappy"])
async def test_a_reader_goes_on_from_the_middle_of_a_batch(kafka_settings, codec, config):
    cluster, offsets = await one_partition(kafka_settings, config), []
    for _ in range(2):
        send(cluster, map(post, range(10)), codec)
    for until in 6, 20:
        async with Reader(cluster, "test", [cluster.topics.raw]) as reader:
            while len(offsets) < until:
                offsets += [record.offset for record in await reader.fetch(most=2)]
            await reader.commit()
    assert offsets == list(range(20))
