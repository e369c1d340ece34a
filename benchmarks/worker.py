"""The worker from Kafka to Kafka: posts per CPU-second, memory, latency and idle cost.

Run from the checkout: .venv/bin/python -m benchmarks.worker
It starts the Kafka of ../shared/tools/kafka unless --broker names one.
"""

import argparse
import asyncio
import gc
import gzip
import json
import os
import random
import re
import shutil
import signal
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from moodwire.models.artifact import MANIFEST
from moodwire.models.registry import SHIPPED
from moodwire.stream.kafka import Cluster, connect
from moodwire.stream.publisher import Publisher
from moodwire.stream.reader import Reader
from moodwire.stream.settings.kafka import KafkaSettings
from tests.support.kafka import KafkaServer, consume, produce
from tests.support.worker import moodwire_process

CORPORA = Path(__file__).resolve().parents[2] / "shared" / "data" / "unlabelled"
BRANDS = (
    "amazon apple comcast delta easyjet facebook google klm microsoft netflix nike ryanair samsung "
    "spotify starbucks tesla twitter uber verizon ziggo"
)


def real_tweets(count: int) -> list[dict[str, Any]]:
    """Distinct texts in a fixed random order, with the language tags that they came with."""
    by_text = {}
    for path in sorted(CORPORA.glob("*.jsonl.gz")):
        with gzip.open(path) as lines:
            by_text |= {row["text"]: row.get("lang") for row in map(json.loads, lines)}
    chosen = random.Random(1).sample(sorted(by_text), min(count, len(by_text)))
    return [{"text": text, "lang": by_text[text]} for text in chosen]


def raw_record(number: int, tweet: dict[str, Any]) -> tuple[bytes, bytes]:
    post_id = str(1_900_000_000_000_000_000 + number)
    fields = {"id": post_id, "created_at": "2027-01-02T09:00:00Z", "source": "x", **tweet}
    return post_id.encode(), json.dumps(fields, ensure_ascii=False).encode()


def new_topics(broker: str) -> Cluster:
    return asyncio.run(connect(KafkaSettings(broker, f"benchmark.{uuid.uuid4().hex[:8]}.")))


@contextmanager
def worker_on(cluster: Cluster, options: list[str]) -> Iterator[Any]:
    settings = cluster.settings
    where = ["--broker", settings.broker, "--topic-prefix", settings.topic_prefix]
    with moodwire_process("worker", *where, *options) as worker:
        while worker.get("/healthz")[0] != 200:
            time.sleep(0.2)
        yield worker


def metric(worker: Any, name: str) -> float:
    return float(re.findall(rf"^moodwire_{name} (\S+)", worker.get("/metrics")[1], re.M)[0])


def process_usage(cluster: Cluster, options: list[str], posts: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a worker's whole life, in which it scores these posts."""
    with worker_on(cluster, options) as worker:
        while metric(worker, "batch_size_posts_sum") < posts:
            time.sleep(0.5)
        # The kernel's own peak for a child starts from the size of its parent.
        status = Path(f"/proc/{worker.pid}/status").read_text()
        worker.send_signal(signal.SIGTERM)
        usage = os.wait4(worker.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1e3


def throughput(broker: str, tweets: list[dict[str, Any]], options: list[str]) -> None:
    cluster = new_topics(broker)
    process_usage(cluster, options, 0)  # compiles the kernels, if this is the first start ever
    overhead, _ = process_usage(cluster, options, 0)
    produce(broker, cluster.topics.raw, (raw_record(*pair) for pair in enumerate(tweets)))
    seconds, megabytes = process_usage(cluster, options, len(tweets))
    keys = [message.key() for message in consume(broker, cluster.topics.scored)]
    if not len(keys) == len(set(keys)) == len(tweets):
        raise SystemExit(f"{len(tweets)} posts gave {len(keys)} results of {len(set(keys))} ids")
    print(
        f"{len(tweets):,} distinct tweets in and out: "
        f"{len(tweets) / (seconds - overhead):,.0f} per CPU-second, or "
        f"{len(tweets) / seconds:,.0f} with the {overhead:.1f} s of starting and stopping; "
        f"peak memory {megabytes:.0f} MB"
    )


async def delays(cluster: Cluster, records: list[tuple[bytes, bytes]], rate: int) -> list[float]:
    """Seconds from when each post is due to be produced until a consumer has its result."""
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

    async with Publisher(cluster) as publisher, Reader(cluster, "timer", [topics.scored]) as reader:
        start = time.monotonic() + 1
        await asyncio.gather(send(), receive())
    return [arrived[key] - start - number / rate for number, (key, _) in enumerate(records)]


def latency(broker: str, tweets: list[dict[str, Any]], options: list[str], seconds: int) -> None:
    for rate in (1, 5000):
        cluster = new_topics(broker)
        records = [raw_record(*pair) for pair in enumerate(tweets[: rate * seconds])]
        with worker_on(cluster, options) as worker:
            before = metric(worker, "process_cpu_seconds_total")
            waits = asyncio.run(delays(cluster, records, rate))
            median, p99 = np.percentile(waits, [50, 99]) * 1000
            share = (metric(worker, "process_cpu_seconds_total") - before) / seconds
        print(f"{rate:,} posts/s: median {median:.1f} ms, p99 {p99:.1f} ms, {share:.1%} of a core")


def reloads(broker: str, tweets: list[dict[str, Any]], options: list[str], seconds: int) -> None:
    """Load a copy of the shipped model again every two seconds, at 1,000 posts a second."""
    cluster = new_topics(broker)
    records = [raw_record(*pair) for pair in enumerate(tweets[: 1000 * seconds])]

    async def under_reloads(manifest: Path) -> list[float]:
        timing = asyncio.create_task(delays(cluster, records, 1000))
        while not (await asyncio.wait([timing], timeout=2))[0]:
            await asyncio.to_thread(manifest.touch)
        return timing.result()

    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SHIPPED, folder, dirs_exist_ok=True)
        with worker_on(cluster, [*options, "--model", folder]) as worker:
            waits = asyncio.run(under_reloads(Path(folder, MANIFEST)))
            count = metric(worker, 'reloads_total{kind="model",outcome="loaded"}')
            megabytes = metric(worker, "process_resident_memory_bytes") / 1e6
    print(f"{count:.0f} reloads: longest wait {max(waits) * 1000:.0f} ms, then {megabytes:.0f} MB")


def idle(broker: str, options: list[str], seconds: int) -> None:
    with worker_on(new_topics(broker), options) as worker:
        before = metric(worker, "process_cpu_seconds_total")
        time.sleep(seconds)
        share = (metric(worker, "process_cpu_seconds_total") - before) / seconds
    print(f"Idle: {share:.2%} of a core")


def main() -> None:
    parts = ["throughput", "latency", "reloads", "idle"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--posts", type=int, default=250_000)
    parser.add_argument("--brands", type=int, default=20, choices=range(21), metavar="0-20")
    parser.add_argument("--seconds", type=int, default=30, help="of each timed part")
    arguments, options = parser.parse_known_args()
    options += [f"--brand={name}={name}" for name in BRANDS.split()[: arguments.brands]]
    chosen, tweets = arguments.only or parts, real_tweets(arguments.posts)
    gc.freeze()  # or scanning the tweets would show up as latency
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        options += ["--data-dir", scratch]
        broker = arguments.broker or stack.enter_context(KafkaServer(scratch)).address
        if "throughput" in chosen:
            throughput(broker, tweets, options)
        if "latency" in chosen:
            latency(broker, tweets, options, arguments.seconds)
        if "reloads" in chosen:
            reloads(broker, tweets, options, arguments.seconds)
        if "idle" in chosen:
            idle(broker, options, arguments.seconds)


if __name__ == "__main__":
    main()
