"""Measurements from Kafka to Kafka, of our worker and of any other pipeline. See `speed`."""

import asyncio
import re
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from confluent_kafka import Consumer, TopicPartition

from benchmarks.processes import check_count, cpu_seconds, megabytes, wait_until
from benchmarks.tweets import BRAND_OPTIONS, Record, raw_record
from moodwire.models.artifact import MANIFEST
from moodwire.models.registry import SHIPPED
from moodwire.stream.kafka import Cluster, connect
from moodwire.stream.publisher import Publisher
from moodwire.stream.reader import Reader
from moodwire.stream.settings.kafka import KafkaSettings
from tests.support.kafka import consume, produce
from tests.support.worker import moodwire_process

_RELOADS = 'reloads_total{kind="model",outcome="loaded"}'
_SCORED = "batch_size_posts_sum"
_AS_LETTERS = bytes.maketrans(b"0123456789", b"aeioukmrst")
_RATE_DURING_RELOADS, _SECONDS_OF_RELOADS = 1000, 10
_SOAK_BATCH = 20_000


class Soak(NamedTuple):
    peak: float
    after_reloads: list[float]  # megabytes


def new_topics(broker: str) -> Cluster:
    return asyncio.run(connect(KafkaSettings(broker, f"benchmark.{uuid.uuid4().hex[:8]}.")))


def kafka_options(cluster: Cluster) -> list[str]:
    return [
        f"--broker={cluster.settings.broker}",
        f"--topic-prefix={cluster.settings.topic_prefix}",
    ]


@contextmanager
def worker_on(cluster: Cluster, *options: str) -> Iterator[Any]:
    with moodwire_process("worker", *kafka_options(cluster), *BRAND_OPTIONS, *options) as worker:
        wait_until(lambda: worker.get("/healthz")[0] == 200, 0.2)
        yield worker


@contextmanager
def reloadable_worker(cluster: Cluster) -> Iterator[tuple[Any, Path]]:
    """Touching the path makes the worker load its copy of the shipped model again."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SHIPPED, folder, dirs_exist_ok=True)
        with worker_on(cluster, "--model", folder) as worker:
            yield worker, Path(folder, MANIFEST)


def metric(worker: Any, name: str) -> float:
    return float(re.findall(rf"^moodwire_{name} (\S+)", worker.get("/metrics")[1], re.M)[0])


def await_records(cluster: Cluster, topic: str, count: int, *processes: Any) -> None:
    """Wait until the topic holds this many records. More are an error."""
    options = {"bootstrap.servers": cluster.settings.broker, "group.id": "count"}
    with closing(Consumer(options)) as consumer:
        partitions = [TopicPartition(topic, n) for n in range(cluster.settings.partitions)]

        def written() -> int:
            if any(process.poll() is not None for process in processes):
                raise SystemExit("a pipeline ended early")
            return sum(consumer.get_watermark_offsets(p, 60)[1] for p in partitions)

        wait_until(lambda: written() >= count)
        check_count(f"records on {topic}", written(), count)


def clear_backlog(cluster: Cluster, records: list[Record], *processes: Any) -> float:
    """Posts per CPU-second. One post shows that the processes are up; then they meet the rest."""
    broker, topics = cluster.settings.broker, cluster.topics
    produce(broker, topics.raw, [raw_record(-1, {"text": "Is anybody there?"})])
    await_records(cluster, topics.scored, 1, *processes)
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    before = sum(cpu_seconds(process.pid) for process in processes)
    produce(broker, topics.raw, records)
    for process in processes:
        process.send_signal(signal.SIGCONT)
    await_records(cluster, topics.scored, len(records) + 1, *processes)
    seconds = sum(cpu_seconds(process.pid) for process in processes) - before
    keys = {message.key() for message in consume(broker, topics.scored)}
    check_count("posts with a result", sum(key in keys for key, _ in records), len(records))
    return len(records) / seconds


def our_rate(broker: str, records: list[Record], count: int = 1) -> tuple[float, list[float]]:
    """Posts per CPU-second of so many workers together, and the share that each scored."""
    cluster = new_topics(broker)
    with ExitStack() as stack:
        workers = [stack.enter_context(worker_on(cluster)) for _ in range(count)]
        even = cluster.settings.partitions // count
        wait_until(lambda: all(metric(worker, "worker_partitions") == even for worker in workers))
        rate = clear_backlog(cluster, records, *workers)
        return rate, [metric(worker, _SCORED) / len(records) for worker in workers]


def peer_rate(broker: str, records: list[Record], command: Sequence[object]) -> float:
    cluster = new_topics(broker)
    arguments = [*map(str, command), broker, cluster.topics.raw, cluster.topics.scored]
    with subprocess.Popen(arguments) as peer:
        try:
            return clear_backlog(cluster, records, peer)
        finally:
            peer.kill()


async def timeline(cluster: Cluster, records: list[Record], rate: int) -> tuple[Any, Any]:
    """When each post was due to be produced, and when a consumer had its result."""
    topics, arrived = cluster.topics, {}

    async def send() -> None:
        sent = 0
        while sent < len(records):
            await asyncio.sleep(start + sent / rate - time.monotonic())
            due = records[sent : int((time.monotonic() - start) * rate) + 1]
            await publisher.publish(topics.raw, due)
            sent += len(due)

    async def receive() -> None:
        while len(arrived) < len(records):
            keys = [record.key for record in await reader.fetch()]
            arrived.update(dict.fromkeys(keys, time.monotonic()))

    reader = Reader(cluster, "timer", [topics.scored], resume=False)
    async with Publisher(cluster) as publisher, reader:
        start = time.monotonic() + 1
        await asyncio.gather(send(), receive())
    return start + np.arange(len(records)) / rate, np.array([arrived[key] for key, _ in records])


def p99_milliseconds(cluster: Cluster, records: list[Record], rate: int) -> float:
    due, arrived = asyncio.run(timeline(cluster, records, rate))
    return float(np.percentile(arrived - due, 99) * 1000)


def warm_broker(broker: str, records: list[Record], seconds: int) -> float:
    """A new broker's JVM spends a core on compiling for its first small requests. p99 meanwhile."""
    with worker_on(cluster := new_topics(broker)):
        first, _ = (p99_milliseconds(cluster, records[: 5000 * seconds], 5000) for _ in range(2))
    return first


def responsiveness(broker: str, records: list[Record], seconds: int) -> dict[str, float]:
    """One fresh worker: idle, a trickle, a flood, and then reloads under a steady load."""
    cluster, figures = new_topics(broker), {}
    with reloadable_worker(cluster) as (worker, manifest):
        before = cpu_seconds(worker.pid)
        time.sleep(seconds / 2)
        figures["idle"] = 100 * (cpu_seconds(worker.pid) - before) / (seconds / 2)
        figures["trickle"] = p99_milliseconds(cluster, records[:seconds], 1)
        figures["flood"] = p99_milliseconds(cluster, records[: 5000 * seconds], 5000)

        async def under_reloads() -> Any:
            load = records[-_RATE_DURING_RELOADS * _SECONDS_OF_RELOADS :]
            timing = asyncio.create_task(timeline(cluster, load, _RATE_DURING_RELOADS))
            while not (await asyncio.wait([timing], timeout=2))[0]:
                await asyncio.to_thread(manifest.touch)
            return timing.result()[1]

        figures["pause"] = float(np.diff(np.sort(asyncio.run(under_reloads()))).max() * 1000)
        if not metric(worker, _RELOADS):
            raise SystemExit("no reload ended while the pause was measured")
    return figures


def soak(broker: str, records: list[Record], posts: int, reloads: int) -> Soak:
    """The tweets again and again, each time with a word never seen before, and reloads between."""
    cluster, sizes = new_topics(broker), []
    halves = [value.split(b'"text": "', 1) for _, value in records]

    def with_new_word(number: int) -> Record:
        (head, tail), key = halves[number % len(halves)], b"%d" % number
        return key, b'%b"text": "q%b %b' % (head, key.translate(_AS_LETTERS), tail)

    async def feed(numbers: range) -> None:
        async with Publisher(cluster) as publisher:
            for at in range(0, len(numbers), _SOAK_BATCH):
                batch = list(map(with_new_word, numbers[at : at + _SOAK_BATCH]))
                await publisher.publish(cluster.topics.raw, batch)

    with reloadable_worker(cluster) as (worker, manifest):
        # Half of the posts come after the last reload, so that the word cache has to fill up.
        step = posts // 2 // reloads
        for done in range(reloads):
            manifest.touch()
            asyncio.run(feed(range(done * step, (done + 1) * step)))
            wait_until(lambda done=done: metric(worker, _RELOADS) > done)
            sizes.append(megabytes(worker.pid))
        asyncio.run(feed(range(reloads * step, posts)))
        await_records(cluster, cluster.topics.scored, posts, worker)
        return Soak(megabytes(worker.pid, peak=True), [*sizes, megabytes(worker.pid)])
