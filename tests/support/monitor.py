"""Scored posts, and a monitor to give them to."""

import asyncio
import itertools
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry

from moodwire.posts.record import BrandSentiment, Scored
from moodwire.stream.monitor import queries
from moodwire.stream.monitor.batch import Batch
from moodwire.stream.monitor.entry import place
from moodwire.stream.monitor.labels.cases import digest
from moodwire.stream.monitor.labels.voting import Ballot, cast
from moodwire.stream.monitor.records import utc
from moodwire.stream.monitor.service import Monitor
from moodwire.stream.settings.monitor import MonitorSettings

NOON = int(datetime(2026, 3, 4, 12, tzinfo=UTC).timestamp())
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
_SCORES = {"negative": -0.8, "neutral": 0.0, "positive": 0.8, None: None}
_numbers = itertools.count()


def scored(id_=None, label="positive", at=NOON, text=None, brands=("zorbix",), **fields):
    """A post with a wording of its own. `brands` is names, or each name's label."""
    id_ = str(f"n{next(_numbers)}" if id_ is None else id_)
    labels = brands if isinstance(brands, dict) else dict.fromkeys(brands, label)
    return Scored(
        id=id_,
        text=f"a word about order {id_}" if text is None else text,
        created_at=None if at is None else utc(at),
        label=label,
        score=_SCORES[label],
        probabilities=None,
        brands=[BrandSentiment(name, own, _SCORES[own]) for name, own in labels.items()],
        **{"model": "m1", "source": "x"} | fields,
    )


def usual_posts(start, end, a_minute=5, **fields):
    """An even flow, a fifth of it negative."""
    labels = itertools.cycle(["negative", "positive", "neutral", "positive", "neutral"])
    times = range(start, end, 60 // a_minute)
    return [scored(label=next(labels), at=time, **fields) for time in times]


def complaints(at, posts=40, **fields):
    return [
        scored(label="negative", at=at, text=f"checkout is broken, order {at}x{n} failed", **fields)
        for n in range(posts)
    ]


def add(store, *posts, deleted=(), dead=(), now=NOON + 30):
    return store.add(Batch([place(post, now) for post in posts], list(deleted), list(dead)), now)


def stored_posts(db, brand="zorbix", **selection):
    found = queries.find(db, queries.Selection([brand], **selection), newest_first=False)
    return [entry.post for entry in found]


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return result


@asynccontextmanager
async def running_monitor(
    publisher, folder, clock=lambda: NOON + 30, registry=None, brands=None, **settings
):
    registry, stop = registry or CollectorRegistry(), asyncio.Event()
    settings = MonitorSettings(console_port=0, **settings)
    monitor = Monitor(settings, folder, registry, clock, brands=brands)
    monitor.metric = lambda name, **labels: registry.get_sample_value(f"moodwire_{name}", labels)
    task = asyncio.create_task(monitor.run(publisher, stop))
    try:
        await until(lambda: monitor.ready.is_set() or task.done())
        yield monitor
    finally:
        stop.set()
        await task


def vote(store, on, label, labeller="anna", time=NOON, **fields):
    ballot = Ballot(
        id=on.id, digest=digest(on.text), labeller=labeller, label=label, time=time, **fields
    )
    return cast(store, [ballot])
