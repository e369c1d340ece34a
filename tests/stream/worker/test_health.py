"""A worker is healthy only while it makes progress, and exits when it makes none."""

import asyncio
import threading

import pytest

from moodwire.posts.errors import MoodwireError
from moodwire.stream.reader import Reader
from moodwire.stream.worker import service, watchdog
from tests.support.kafka import produce
from tests.support.worker import eventually, post, running_worker


async def test_a_model_that_hangs_turns_unhealthy_then_exits(embedded_cluster, tmp_path):
    release = threading.Event()

    def hang(worker, _):
        worker.classifier.judge = lambda posts: release.wait() and []

    async with running_worker(embedded_cluster, tmp_path, prepare=hang, stall_timeout=5) as worker:
        await eventually(lambda: not worker.health())
        for _ in range(2):
            await worker.publish(embedded_cluster.topics.raw, [post(1)])
        await eventually(worker.health)
        assert "no progress" in worker.health()
        with pytest.raises(MoodwireError, match="no progress for 5 s"):
            await worker.task
    release.set()


async def test_a_stop_does_not_wait_for_ever(embedded_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(service, "_LONGEST_STOP_SECONDS", 0.1)
    delivering = asyncio.Event()

    def never_deliver(_, publisher):
        publisher.send = lambda *_: delivering.set() or asyncio.Future()

    produce(embedded_cluster.settings.broker, embedded_cluster.topics.raw, [post(1)])
    with pytest.raises(MoodwireError, match="could not finish the last batch"):
        async with running_worker(embedded_cluster, tmp_path, prepare=never_deliver):
            await delivering.wait()


async def test_waiting_for_a_slow_consumer_is_no_stall(embedded_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "_TICK_SECONDS", 0.05)
    topics = embedded_cluster.topics
    async with (
        Reader(embedded_cluster, "slow", [topics.scored]) as slow,
        running_worker(embedded_cluster, tmp_path, stall_timeout=2) as worker,
    ):
        await worker.publish(topics.scored, [(b"1", bytes(999_000))] * 3)
        await worker.publish(topics.raw, [post(1, "long " * 2000)])
        await asyncio.sleep(2.5)
        assert (worker.health(), worker.metric("batch_size_posts_sum")) == (None, 0)
        while not worker.metric("batch_size_posts_sum"):
            await slow.fetch(0.1)
            await slow.commit()
