"""The monitor from Kafka to its store, and the console's answers on a large store.

Run from the checkout: .venv/bin/python -m benchmarks.monitor
It starts the Kafka of ../shared/tools/kafka unless --broker names one.
"""

import argparse
import asyncio
import os
import random
import re
import signal
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.tweets import BRANDS, real_tweets
from benchmarks.worker import new_topics
from moodwire.models.registry import SHIPPED
from moodwire.posts.record import LABELS, BrandSentiment, Probabilities, Scored, encode
from moodwire.stream.kafka import Cluster
from moodwire.stream.monitor.batch import Batch
from moodwire.stream.monitor.console.server import build_console
from moodwire.stream.monitor.database import DAY, HOUR, reading, store_path
from moodwire.stream.monitor.entry import place
from moodwire.stream.monitor.queries import extent
from moodwire.stream.monitor.records import utc
from moodwire.stream.monitor.store import Store
from moodwire.stream.serving import serve
from moodwire.stream.settings.monitor import MonitorSettings
from tests.support.kafka import KafkaServer, produce
from tests.support.worker import moodwire_process

NAMES = BRANDS.split()
# The first brand has half of all posts.
WEIGHTS = [len(NAMES) - 1] + [1] * (len(NAMES) - 1)
REPEATS = 5


def scored_posts(tweets: list[dict[str, Any]], count: int, seconds: int) -> Iterator[Scored]:
    """Real texts that end now, with made-up labels. All name a brand, and one in ten two."""
    dice, start = random.Random(1), time.time() - seconds
    for number in range(count):
        label = dice.choice(LABELS)
        names = set(dice.choices(NAMES, WEIGHTS, k=1 + (dice.random() < 0.1)))
        yield Scored(
            id=str(int(start * 1e9) + number),
            created_at=utc(int(start + seconds * number / count)),
            source="x",
            author_id=str(dice.randrange(10**9)),
            label=label,
            score=0.1234,
            probabilities=Probabilities(0.2345, 0.4076, 0.3579),
            brands=[BrandSentiment(name, label, 0.1234) for name in names],
            model="benchmark",
            **tweets[number % len(tweets)],
        )


def cpu_seconds(cluster: Cluster, folder: Path, posts: int) -> float:
    """Of a monitor's whole life, in which it stores these posts and sends their windows."""
    settings = cluster.settings
    options = ["--broker", settings.broker, "--topic-prefix", settings.topic_prefix]
    with moodwire_process(
        "monitor", *options, "--data-dir", folder, "--console-port", 0
    ) as monitor:
        while monitor.get("/healthz")[0] != 200 or stored(monitor.get("/metrics")[1]) < posts:
            time.sleep(0.5)
        monitor.send_signal(signal.SIGTERM)
        usage = os.wait4(monitor.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def stored(metrics: str) -> float:
    return float(re.findall(r'records_total\{outcome="stored"\} (\S+)', metrics)[0])


def throughput(broker: str, folder: Path, tweets: list[dict[str, Any]]) -> None:
    cluster = new_topics(broker)
    overhead = cpu_seconds(cluster, folder, 0)
    posts = scored_posts(tweets, len(tweets), HOUR)
    produce(broker, cluster.topics.scored, ((post.id.encode(), encode(post)) for post in posts))
    seconds = cpu_seconds(cluster, folder, len(tweets))
    print(
        f"{len(tweets):,} distinct tweets stored: {len(tweets) / (seconds - overhead):,.0f} per "
        f"CPU-second, or {len(tweets) / seconds:,.0f} with the {overhead:.1f} s of starting"
    )


def fill(path: Path, posts: Iterator[Scored]) -> None:
    store, now = Store(path, keep_days=30), time.time()
    while entries := [place(post, now) for post in islice(posts, 20_000)]:
        store.add(Batch(entries), now)
    with store.db:
        store.db.execute("DELETE FROM unsent_windows")
    store.close()


async def console(path: Path) -> None:
    with reading(path) as db:
        first, now = extent(db) or (0, 0)
        (posts,) = db.execute("SELECT count(*) FROM posts").fetchone()
        (size,) = db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
    big, small, month = f"brand={NAMES[0]}", f"brand={NAMES[-1]}", f"start={first}&end={now}"
    searches = ["the", "luggage", "the+and+you", "the+het", "zzzzqq", "the&category=repost"]
    questions = [
        *(f"board?range={name}" for name in ("1h", "6h", "24h", "7d", "30d", "all")),
        "board",
        *(f"posts?{brand}&{month}" for brand in (big, small)),
        f"posts?{big}&start={first}&end={first + HOUR}&search=the",
        *(f"posts?{brand}&{month}&search={words}" for brand in (big, small) for words in searches),
        *(f"terms?{big}&start={now - days * DAY}&end={now}" for days in (1, 15)),
    ]
    print(f"{posts:,} posts in {size / 1e6:,.0f} MB; ms: median, slowest, CPU")
    app = build_console(MonitorSettings(), path, dict, lambda: now, lambda: SHIPPED)
    async with serve(app, "console", "127.0.0.1", 0, 0) as url, aiohttp.ClientSession() as session:
        for question in questions:
            waits, cpu = [], time.process_time()
            for _ in range(REPEATS):
                started = time.perf_counter()
                async with session.get(f"{url}/api/{question}", raise_for_status=True) as response:
                    await response.read()
                waits.append(time.perf_counter() - started)
            figures = statistics.median(waits), max(waits), (time.process_time() - cpu) / REPEATS
            print(*(f"{seconds * 1000:5.0f}" for seconds in figures), question)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker")
    parser.add_argument("--only", choices=["throughput", "console"])
    parser.add_argument("--posts", type=int, default=250_000, help="sent through Kafka")
    parser.add_argument("--stored", type=int, default=2_000_000, help="in the store beforehand")
    parser.add_argument("--data-dir", type=Path, help="keeps the large store for the next run")
    arguments = parser.parse_args()
    tweets = real_tweets(arguments.posts)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder = arguments.data_dir or scratch
        if not store_path(folder).exists():
            fill(store_path(folder), scored_posts(tweets, arguments.stored, 30 * DAY))
        if arguments.only != "throughput":
            asyncio.run(console(store_path(folder)))
        if arguments.only != "console":
            broker = arguments.broker or stack.enter_context(KafkaServer(scratch)).address
            throughput(broker, folder, tweets)


if __name__ == "__main__":
    main()
