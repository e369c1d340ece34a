"""`moodwire ingest` from a file into Kafka: posts per CPU-second.

Run from the checkout: .venv/bin/python -m benchmarks.ingest
It starts the Kafka of ../shared/tools/kafka unless --broker names one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.worker import new_topics, raw_record, real_tweets
from tests.support.kafka import KafkaServer

RUNS = 3


def cpu_seconds(path: Path, posts: int, broker: str) -> float:
    """The least that the whole process took, in a few runs."""
    prefix = new_topics(broker).settings.topic_prefix or ""
    options = ["--broker", broker, "--topic-prefix", prefix, "--data-dir", str(path.parent)]
    command = [sys.executable, "-P", "-m", "moodwire.cli", "ingest", f"file:{path}", *options]
    seconds = []
    for _ in range(RUNS):
        before = os.times()
        log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        after = os.times()
        assert f"delivered {posts} posts" in log, log
        seconds.append(sum(after[2:4]) - sum(before[2:4]))
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker")
    parser.add_argument("--posts", type=int, default=600_000)
    arguments = parser.parse_args()
    lines = [raw_record(*pair)[1] + b"\n" for pair in enumerate(real_tweets(arguments.posts))]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = arguments.broker or stack.enter_context(KafkaServer(folder)).address
        path, seconds = folder / "posts.jsonl", []
        for count in (1, len(lines)):
            path.write_bytes(b"".join(lines[:count]))
            seconds.append(cpu_seconds(path, count, broker))
    start_up, total = seconds
    print(f"{len(lines):,} posts in {total:.2f} CPU-seconds, of which {start_up:.2f} is start-up")
    print(f"{len(lines) / total:,.0f} posts per CPU-second in all")
    print(f"{len(lines) / (total - start_up):,.0f} posts per CPU-second without start-up")


if __name__ == "__main__":
    main()
