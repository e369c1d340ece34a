"""Kafka goes away while everything runs."""

import asyncio
import signal
from dataclasses import replace

import pytest
from msgspec import structs

from moodwire.posts.errors import MoodwireError
from moodwire.stream.kafka import connect
from moodwire.stream.monitor import service
from moodwire.stream.publisher import Publisher
from moodwire.stream.reader import Reader
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.worker import watchdog
from tests.support.fake_x import tweet
from tests.support.kafka import KafkaServer, consume, produce
from tests.support.monitor import running_monitor
from tests.support.worker import eventually, post, results, running_worker


@pytest.fixture(scope="module")
def server(kafka_tool, tmp_path_factory):
    """A Kafka of their own, since these tests freeze and kill it."""
    with KafkaServer(tmp_path_factory.mktemp("kafka")) as server:
        yield server


async def test_a_burst_waits_for_a_frozen_broker_in_bounded_memory(server, ingesting, fake_x):
    # The pause is longer than the silence timeout, which must not count our own waiting.
    settings = {"queue_megabytes": 0.2, "x_daily_budget": 50_000, "silence_seconds": 10}
    ingesting.cluster = cluster = await connect(KafkaSettings(server.address, "burst."))
    async with ingesting("x", **settings) as run:
        server.process.send_signal(signal.SIGSTOP)
        try:
            fake_x.send(*(tweet(number, "Zorbix") for number in range(1, 20_001)))
            await run.until(lambda: run.metric("source_queue_bytes") > 200_000)
            read = run.metric("x_budget_used_posts")
            await asyncio.sleep(20)
            assert run.metric("x_budget_used_posts") == read < 1000
            assert run.metric("source_queue_bytes") < 201_000
        finally:
            server.process.send_signal(signal.SIGCONT)
        await run.until(lambda: run.metric("source_posts_total") == 20_000)
    keys = [int(message.key()) for message in consume(server.address, cluster.topics.raw)]
    assert sorted(keys) == list(range(1, 20_001))
    assert run.metric("source_dropped_total") == run.metric("source_queue_bytes") == 0
    assert fake_x.connections == 1


async def test_an_outage_is_unhealthy_and_then_survived(server, tmp_path, caplog, monkeypatch):
    def stored():
        return monitor.metric("monitor_records_total", outcome="stored")

    cluster = await connect(KafkaSettings(server.address))
    impatient = replace(cluster, settings=structs.replace(cluster.settings, broker_timeout=1))
    async with (
        running_worker(cluster, tmp_path, brands=lambda: {"kettle": "kettle"}) as worker,
        Publisher(cluster) as publisher,
        running_monitor(publisher, tmp_path) as monitor,
    ):
        await worker.publish(cluster.topics.raw, [post(0)])
        await eventually(lambda: stored() and not worker.health() and not monitor.health())
        async with Reader(impatient, "impatient", [cluster.topics.raw]) as reader:
            assert await reader.fetch(wait=120)
            server.stop()
            with pytest.raises(MoodwireError, match="could not commit offsets: no answer"):
                await reader.commit()
        monkeypatch.setattr(watchdog, "_UNHEALTHY_SECONDS", 3)
        monkeypatch.setattr(service, "_STALL_SECONDS", 3)
        await eventually(lambda: worker.health() and monitor.health())
        await asyncio.to_thread(server.start)
        posts = map(post, range(1, 11))
        await asyncio.to_thread(produce, server.address, cluster.topics.raw, posts)
        await eventually(lambda: stored() == 11)
        await eventually(lambda: not worker.health() and not monitor.health())
    assert {int(result["id"]) for result in results(cluster)} == set(range(11))
    assert caplog.text.count("Unable connect") < 10
