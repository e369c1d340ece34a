"""Every record ends as a result or a dead letter, on real Kafka."""

import asyncio
import base64
import json
from dataclasses import replace

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from msgspec import structs

from moodwire.posts.errors import MoodwireError
from moodwire.stream.kafka import connect
from moodwire.stream.publisher import DeliveryError
from tests.support.kafka import committed, consume, create_topic, produce
from tests.support.worker import TEXT, eventually, post, raise_on, results, running_worker


def send(cluster, records, **config):
    produce(cluster.settings.broker, cluster.topics.raw, records, **config)


def worker_offsets(cluster):
    group = f"{cluster.settings.topic_prefix}moodwire-worker"
    return committed(cluster.settings.broker, group, cluster.topics.raw)


async def test_posts_that_wait_at_a_cold_start_are_all_english(kafka_cluster, tmp_path):
    send(kafka_cluster, map(post, range(500)))
    async with running_worker(kafka_cluster, tmp_path) as worker:
        await eventually(lambda: worker.metric("posts_scored_total", lang="en") == 500)
        assert worker.metric("post_age_seconds_count") == 500
    scored = results(kafka_cluster)
    assert sorted(int(result["id"]) for result in scored) == list(range(500))
    assert len({(result["lang"], result["score"]) for result in scored}) == 1
    assert worker_offsets(kafka_cluster) == 500


async def test_bad_records_are_dead_lettered_and_their_batch_goes_on(kafka_cluster, tmp_path):
    bad = [b"\xff\xfe", b"[]", None]
    send(kafka_cluster, [(b"k", value) for value in (post(1)[1], *bad, post(2, "")[1])])
    async with running_worker(kafka_cluster, tmp_path) as worker:
        await eventually(lambda: worker.metric("batch_size_posts_sum") == 5)
        assert worker.metric("posts_dead_total", reason="invalid") == 3
        assert worker.metric("posts_skipped_total", reason="no_text") == 1
    assert sorted(result["id"] for result in results(kafka_cluster)) == ["1", "2"]
    dead = results(kafka_cluster, "dead")
    assert [letter["value"] and base64.b64decode(letter["value"]) for letter in dead] == bad
    assert [letter["offset"] for letter in dead] == [1, 2, 3]
    assert all(letter["reason"] and letter["topic"] == kafka_cluster.topics.raw for letter in dead)
    assert worker_offsets(kafka_cluster) == 5


async def test_what_is_too_large_for_the_broker_is_dead_lettered(kafka_settings, tmp_path):
    for name in ("tweets.scored", "tweets.dead"):
        await create_topic(kafka_settings, name, 1, {"max.message.bytes": "5000"})
    cluster = await connect(kafka_settings)
    long = post(0, "very long " * 1000)
    send(cluster, [long, *map(post, range(1, 101))])
    async with running_worker(cluster, tmp_path) as worker:
        await eventually(lambda: worker.metric("batch_size_posts_sum") == 101)
        assert worker.metric("posts_dead_total", reason="too_large") == 1
    assert len(results(cluster)) == 100
    (letter,) = results(cluster, "dead")
    assert "cut short" in letter["reason"]
    assert base64.b64decode(letter["value"])[:3000] == long[1][:3000]


async def test_a_post_on_which_the_model_raises_is_dead_lettered(kafka_cluster, tmp_path):
    send(kafka_cluster, [post(n, "poison" if n in (7, 90) else TEXT) for n in range(100)])
    async with running_worker(kafka_cluster, tmp_path, prepare=raise_on("poison")) as worker:
        await eventually(lambda: worker.metric("batch_size_posts_sum") == 100)
    assert {int(result["id"]) for result in results(kafka_cluster)} == set(range(100)) - {7, 90}
    dead = results(kafka_cluster, "dead")
    assert {json.loads(base64.b64decode(letter["value"]))["id"] for letter in dead} == {"7", "90"}
    assert all("cannot take it" in letter["reason"] for letter in dead)


async def test_a_model_that_raises_on_everything_stops_the_worker(kafka_cluster, tmp_path):
    send(kafka_cluster, map(post, range(10)))
    async with running_worker(kafka_cluster, tmp_path, prepare=raise_on("")) as worker:
        with pytest.raises(MoodwireError, match="fails on every post"):
            await worker.task
    assert results(kafka_cluster, "dead") == []
    assert worker_offsets(kafka_cluster) == 0


async def test_a_failed_delivery_is_repeated_after_a_restart(kafka_cluster, tmp_path):
    def refuse_result_50(_, publisher):
        deliver = publisher.send

        async def failing(topic, records):
            if b"50" in records.keys:
                await asyncio.sleep(1.5)  # long enough for a commit to come by
                raise DeliveryError("refused")
            await deliver(topic, records)

        publisher.send = failing

    send(kafka_cluster, [(b"one partition", post(number)[1]) for number in range(1, 201)])
    options = {"prepare": refuse_result_50, "batch_size": 10}
    async with running_worker(kafka_cluster, tmp_path, **options) as worker:
        with pytest.raises(DeliveryError):
            await worker.task
    assert worker_offsets(kafka_cluster) <= 40
    async with running_worker(kafka_cluster, tmp_path):
        scored = await asyncio.to_thread(results, kafka_cluster, ids=200)
    assert {int(result["id"]) for result in scored} == set(range(1, 201))


async def test_a_broker_that_refuses_the_output_stops_the_worker(kafka_settings, tmp_path):
    await create_topic(kafka_settings, "tweets.scored", 1, {"min.insync.replicas": "2"})
    cluster = await connect(kafka_settings)
    impatient = replace(cluster, settings=structs.replace(kafka_settings, broker_timeout=3))
    send(cluster, map(post, range(10)))
    async with running_worker(impatient, tmp_path) as worker:
        with pytest.raises(DeliveryError, match=f"could not deliver to {cluster.topics.scored}"):
            await worker.task
    assert worker_offsets(cluster) == 0


async def test_posts_that_expired_unread_are_reported(kafka_settings, tmp_path, caplog):
    await create_topic(kafka_settings, "tweets.raw", 1)
    cluster = await connect(kafka_settings)
    send(cluster, [post(0)])
    async with running_worker(cluster, tmp_path) as worker:
        await eventually(lambda: worker.metric("posts_scored_total"))
    send(cluster, map(post, range(1, 5)))
    admin = AdminClient({"bootstrap.servers": kafka_settings.broker})
    for deletion in admin.delete_records([TopicPartition(cluster.topics.raw, 0, 3)]).values():
        deletion.result()
    async with running_worker(cluster, tmp_path) as worker:
        await eventually(lambda: worker.metric("posts_scored_total") == 2)
    assert "offset 1 is out of range" in caplog.text
    assert worker_offsets(cluster) == 5


async def test_gaps_codecs_and_more_input_partitions_than_output(kafka_settings, tmp_path):
    await create_topic(kafka_settings, "tweets.raw", 9)
    cluster = await connect(kafka_settings)
    codecs = ("gzip", "snappy", "lz4", "zstd")
    for codec in codecs:
        send(cluster, [post(f"{codec}{n}") for n in range(50)], **{"compression.type": codec})
    producer = Producer(
        {"bootstrap.servers": cluster.settings.broker, "transactional.id": cluster.topics.raw}
    )
    producer.init_transactions()
    for name, end in (("gone", producer.abort_transaction), ("kept", producer.commit_transaction)):
        producer.begin_transaction()
        for key, value in (post(f"{name}{n}") for n in range(50)):
            producer.produce(cluster.topics.raw, value, key)
        producer.flush()
        end()
    async with running_worker(cluster, tmp_path) as worker:
        await eventually(lambda: worker.metric("posts_scored_total") >= 250)
        await eventually(lambda: worker.metric("worker_lag_records") == 0 and not worker.health())
    expected = sorted(f"{name}{n}" for name in (*codecs, "kept") for n in range(50))
    assert sorted(result["id"] for result in results(cluster)) == expected


async def test_a_compacted_input_with_tombstones(kafka_settings, tmp_path):
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    await create_topic(kafka_settings, "tweets.raw", 1, eager)
    cluster = await connect(kafka_settings)
    send(cluster, [post(n, "first version") for n in range(30)])
    send(cluster, [*map(post, range(0, 30, 2)), (b"29", None)])
    send(cluster, [post(30)])  # the newest segment is never compacted
    await eventually(lambda: len(consume(kafka_settings.broker, cluster.topics.raw)) == 31)
    async with running_worker(cluster, tmp_path) as worker:
        await eventually(lambda: worker.metric("batch_size_posts_sum") == 31)
    assert sorted(int(result["id"]) for result in results(cluster)) == [*range(29), 30]
    assert [letter["value"] for letter in results(cluster, "dead")] == [None]
    assert worker_offsets(cluster) == 47


async def test_workers_join_and_leave_under_load_without_loss_or_repeats(kafka_cluster, tmp_path):
    sent = 0

    async def keep_sending(publish):
        nonlocal sent
        while True:
            sent += 50
            await publish(kafka_cluster.topics.raw, [post(n) for n in range(sent - 50, sent)])
            if finished:
                return
            await asyncio.sleep(0.01)

    finished = False
    async with running_worker(kafka_cluster, tmp_path) as first:
        sending = asyncio.create_task(keep_sending(first.publish))
        await eventually(lambda: first.metric("posts_scored_total"))
        async with running_worker(kafka_cluster, tmp_path) as second:
            await eventually(lambda: second.metric("posts_scored_total"))
            await eventually(lambda: second.metric("worker_partitions") == 2)
        finished = True
        await sending
        await asyncio.to_thread(results, kafka_cluster, ids=sent)
    assert sorted(int(result["id"]) for result in results(kafka_cluster)) == list(range(sent))
