"""Workers for tests: in this process, or as the command that users run."""

import asyncio
import json
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from types import SimpleNamespace

from prometheus_client import CollectorRegistry

from moodwire.models.settings import ModelSettings
from moodwire.posts.brands import LiveBrands
from moodwire.stream.publisher import Publisher
from moodwire.stream.settings.worker import WorkerSettings
from moodwire.stream.worker.service import Worker
from tests.support.kafka import consume, free_port

SAMPLE_MODEL = Path(__file__).parents[1] / "samples" / "model-format-1"
TEXT = "The parcel came on time and the kettle works"


def post(number, text=TEXT):
    return str(number).encode(), json.dumps({"id": str(number), "text": text}).encode()


def results(cluster, topic="scored", ids=0):
    """A topic's records as they are now, or once they hold this many distinct keys."""
    until = (lambda messages: len({m.key() for m in messages}) >= ids) if ids else None
    messages = consume(cluster.settings.broker, getattr(cluster.topics, topic), until)
    return [json.loads(message.value()) for message in messages]


def fail_on(word, classifier):
    judge = classifier.judge

    def fragile(posts):
        if any(word in text for text in posts.texts):
            raise ValueError("cannot take it")
        return judge(posts)

    classifier.judge = fragile


def raise_on(word):
    """A `prepare` for `running_worker`, whose model then raises on posts with this word."""
    return lambda worker, _: fail_on(word, worker.classifier)


async def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.02)


@asynccontextmanager
async def running_worker(
    cluster, data_dir, *, model=SAMPLE_MODEL, brands=dict, prepare=None, **settings
):
    """A worker on this event loop. `prepare(worker, publisher)` runs before its first fetch."""
    registry, stop = CollectorRegistry(), asyncio.Event()

    def metric(name, **labels):
        """The sum of the series that have these labels."""
        samples = (sample for family in registry.collect() for sample in family.samples)
        wanted = (s for s in samples if s.name == f"moodwire_{name}")
        return sum(s.value for s in wanted if labels.items() <= s.labels.items())

    async with Publisher(cluster) as publisher:
        worker = Worker(
            publisher,
            WorkerSettings(**settings),
            ModelSettings(model=model and str(model), device="cpu"),
            LiveBrands(brands),
            data_dir,
            registry,
        )
        if prepare:
            prepare(worker, publisher)
        task = asyncio.create_task(worker.run(stop))
        try:
            yield SimpleNamespace(
                health=worker.health, task=task, metric=metric, publish=publisher.publish
            )
        finally:
            stop.set()
            if not task.done():
                await task


@contextmanager
def moodwire_process(*arguments):
    """A command in the background, with `get(path)` for its metrics server."""
    port = free_port()
    command = [sys.executable, "-P", "-m", "moodwire.cli", *map(str, arguments)]
    process = subprocess.Popen([*command, "--metrics-port", str(port)])

    def get(path):
        assert process.poll() is None, "the process has ended"
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=30) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    process.get = get
    try:
        yield process
    finally:
        process.kill()
        process.wait()
