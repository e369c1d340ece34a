"""Runs `Ingest` in the test's own loop, on the embedded broker, with a clock that need not wait."""

import asyncio
import json
import time
from collections import defaultdict
from contextlib import asynccontextmanager

from prometheus_client import CollectorRegistry

from moodwire.posts.brands import LiveBrands
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.secret import Secret
from moodwire.stream.ingest import Ingest
from moodwire.stream.publisher import Publisher
from moodwire.stream.settings.sources import SourceSettings
from moodwire.stream.sources.base import Clock

NOON = 1_798_891_200


async def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)


class FakeClock(Clock):
    """A sleep of up to `longest` seconds passes at once. A longer one lasts until `time` is set."""

    def __init__(self, longest=1_000):
        self.time = NOON
        self.longest = longest
        self.sleeps = []

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        wake = self.time + seconds
        await asyncio.sleep(0.002 if seconds else 0)
        while self.time < wake and seconds > self.longest:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        self.time = max(self.time, wake)


class WatchedPublisher(Publisher):
    """Notes what was delivered. Clearing `taking` pauses it, and clearing `storing` its readers."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.delivered = defaultdict(list)
        self.failure = None
        self.taking, self.storing = asyncio.Event(), asyncio.Event()
        self.taking.set()
        self.storing.set()

    async def publish(self, topic, records):
        await self.taking.wait()
        if self.failure:
            raise self.failure
        await super().publish(topic, records)
        self.delivered[topic] += [json.loads(value) for _, value in records]

    async def settled(self):
        await self.storing.wait()


class Ingesting:
    """Call it with source names and settings, for an `async with` block that runs them."""

    def __init__(self, cluster, data_dir):
        self.cluster, self.data_dir = cluster, data_dir
        self.clock = FakeClock()
        self.queries = {"zorbix": "zorbix"}
        # No default may lead a test to a real service.
        self.settings = {"x_api_url": "unset://", "bluesky_url": "unset://"}

    def use_x(self, x):
        x.now = self.clock.now
        self.settings |= {"x_api_url": x.url, "x_bearer_token": Secret(x.token)}

    def build(self, *names, **settings):
        self.registry = CollectorRegistry()
        self.ingest = Ingest(
            names,
            settings=SourceSettings(**self.settings | settings),
            read=ReadSettings(),
            brands=LiveBrands(lambda: self.queries),
            data_dir=self.data_dir,
            registry=self.registry,
            clock=self.clock,
        )

    @asynccontextmanager
    async def __call__(self, *names, **settings):
        self.build(*names, **settings)
        self.stop = asyncio.Event()
        async with WatchedPublisher(self.cluster) as self.publisher:
            self.task = asyncio.create_task(self.ingest.run(self.publisher, self.stop))
            try:
                yield self
            finally:
                self.stop.set()
                self.publisher.taking.set()
                self.publisher.storing.set()
                await self.task

    async def to_the_end(self, *names, **settings):
        async with self(*names, **settings):
            await asyncio.wait_for(self.task, 60)

    async def until(self, condition):
        """A failure of the ingest ends the wait too, and is raised."""
        await until(lambda: condition() or self.task.done())
        if self.task.done():
            await self.task
        assert condition()

    @property
    def posts(self):
        return self.publisher.delivered["tweets.raw"]

    @property
    def ids(self):
        return [post["id"] for post in self.posts]

    @property
    def deleted(self):
        return [deletion["id"] for deletion in self.publisher.delivered["tweets.deleted"]]

    @property
    def dead(self):
        return self.publisher.delivered["tweets.dead"]

    def metric(self, name, **labels):
        """The sum of the samples of `moodwire_NAME` that have these labels."""
        values = [
            sample.value
            for family in self.registry.collect()
            for sample in family.samples
            if sample.name == f"moodwire_{name}" and labels.items() <= sample.labels.items()
        ]
        assert values, f"no such metric: {name} {labels}"
        return sum(values)
