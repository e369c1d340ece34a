"""When posts were coming in, and which model scored them: outages and model changes."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from moodwire.stream.monitor.database import MINUTE, SPANS
from moodwire.stream.monitor.entry import FILE_SOURCE, Entry

# A silence is an outage once this many posts should have come, at the pace just before it.
_MISSED_POSTS = 25
_SHORTEST_OUTAGE = 2 * MINUTE
_PACE_BUCKETS = 30


class Outage(Struct):
    source: str
    start: int
    end: int


class ModelChange(Struct):
    model: str
    time: int


class Source(Struct):
    """`down` is the ingestor's word; `silent` is ours, when posts are long overdue."""

    name: str
    state: Literal["live", "silent", "down", "replayed"]
    last_post: int | None


def record(db: sqlite3.Connection, entries: Sequence[Entry], now: int) -> None:
    posts: Counter[tuple[int, int, str, str]] = Counter()
    latest = {}
    seconds = Counter((e.time, e.post.source or "unnamed", e.post.model) for e in entries)
    for (time, source, model), count in sorted(seconds.items()):
        for span in SPANS:
            cell = span, time - time % span, source, model
            posts[cell] = posts.get(cell, 0) + count
            latest[cell] = time
    db.executemany(
        "INSERT INTO activity VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE "
        "SET posts = posts + ?5, latest = max(latest, ?6), stored = ?7",
        [(*cell, count, latest[cell], now) for cell, count in posts.items()],
    )


def sources(db: sqlite3.Connection, connected: Mapping[str, bool], now: int) -> list[Source]:
    """Each source's state. `connected` is empty when the ingestor is another process."""
    sql = "SELECT source, max(latest) FROM activity WHERE span = ? GROUP BY source"
    last_posts = dict(db.execute(sql, (SPANS[-1],)))
    found = []
    for name in sorted(last_posts.keys() | connected.keys()):
        source = Source(name, "live", last_posts.get(name))
        if name == FILE_SOURCE:
            source.state = "replayed"
        elif not connected.get(name, True):
            source.state = "down"
        elif last := source.last_post:
            recent = _buckets(db, MINUTE, last - _PACE_BUCKETS * MINUTE, last + 1).get(name, [])
            if _overdue(recent, MINUTE, now - last):
                source.state = "silent"
        found.append(source)
    return found


def outages(db: sqlite3.Connection, span: int, start: int, end: int) -> Iterator[Outage]:
    """The outages that have ended. One shorter than `span` may go unseen."""
    for source, buckets in _buckets(db, span, start - _PACE_BUCKETS * span, end).items():
        for index, ((_, _, last_post), (resumed, _, _)) in enumerate(pairwise(buckets), 1):
            if source != FILE_SOURCE and resumed > start and resumed - last_post >= span:
                before = buckets[max(0, index - _PACE_BUCKETS) : index]
                if _overdue(before, span, resumed - last_post):
                    yield Outage(source, last_post, resumed)


def model_changes(db: sqlite3.Connection, span: int, start: int, end: int) -> list[ModelChange]:
    """Where the model that scored the most posts becomes another one."""
    rows = db.execute(
        "SELECT start, model FROM activity WHERE span = ? AND start >= ? AND start < ? "
        "GROUP BY start, model ORDER BY start, sum(posts)",
        (span, start - _PACE_BUCKETS * span, end),
    )
    return [
        ModelChange(model, time)
        for (_, before), (time, model) in pairwise(dict(rows).items())
        if model != before and time >= start
    ]


def _buckets(
    db: sqlite3.Connection, span: int, start: int, end: int
) -> dict[str, list[tuple[int, int, int]]]:
    """For each source: every bucket's start, its posts and the time of its last one."""
    buckets = defaultdict(list)
    for source, time, posts, latest in db.execute(
        "SELECT source, start, sum(posts), max(latest) FROM activity "
        "WHERE span = ? AND start >= ? AND start < ? GROUP BY start, source ORDER BY start",
        (span, start, end),
    ):
        buckets[source].append((time, posts, latest))
    return buckets


def _overdue(before: list[tuple[int, int, int]], span: int, silence: int) -> bool:
    if not before:
        return True
    pace = sum(posts for _, posts, _ in before) / (before[-1][0] + span - before[0][0])
    return silence >= _SHORTEST_OUTAGE and pace * silence >= _MISSED_POSTS
