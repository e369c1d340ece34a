"""Kafka goes away while everything runs."""

import asyncio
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
from tests.support.kafka import KafkaServer, produce
from tests.support.monitor import running_monitor
from tests.support.worker import eventually, post, results, running_worker


@pytest.mark.usefixtures("kafka_tool")
async def test_an_outage_is_unhealthy_and_then_survived(tmp_path, caplog, monkeypatch):
    def stored():
        return monitor.metric("monitor_records_total", outcome="stored")

    with KafkaServer(tmp_path) as server:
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
