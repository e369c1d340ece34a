"""When posts were coming in, and which model scored them: outages and model changes."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from moodwire.stream.monitor.database import DAY, MINUTE, SPANS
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
    last_posts, replayed, found = {}, [], []
    for name, last, stored in db.execute(
        "SELECT source, max(latest), max(stored) FROM activity WHERE span = ? GROUP BY source",
        (SPANS[-1],),
    ):
        # A file's rows may name sources of their own, none of which we ever followed live.
        if name == FILE_SOURCE or (name not in connected and stored - last > DAY):
            replayed.append(last)
        else:
            last_posts[name] = last
    newest = max(last_posts.values(), default=0)
    for name in sorted((last_posts.keys() | connected.keys()) - {FILE_SOURCE}):
        last = last_posts.get(name)
        if not connected.get(name, True):
            found.append(Source(name, "down", last))
        elif not last or not _is_silent(db, name, last, now):
            found.append(Source(name, "live", last))
        # One that stopped a day before the others was most likely turned off.
        elif name in connected or newest - last < DAY:
            found.append(Source(name, "silent", last))
    if replayed:
        found.append(Source(FILE_SOURCE, "replayed", max(replayed)))
    return found


def outages(
    db: sqlite3.Connection, followed: Sequence[Source], span: int, start: int, end: int
) -> Iterator[Outage]:
    """The outages that have ended. One shorter than `span` may go unseen."""
    for name in (source.name for source in followed if source.state != "replayed"):
        buckets = _buckets(db, name, span, start - _PACE_BUCKETS * span, end)
        for index, ((_, _, last_post), (resumed, _, _)) in enumerate(pairwise(buckets), 1):
            if resumed > start and resumed - last_post >= span:
                before = buckets[max(0, index - _PACE_BUCKETS) : index]
                if _overdue(before, span, resumed - last_post):
                    yield Outage(name, last_post, resumed)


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
    db: sqlite3.Connection, source: str, span: int, start: int, end: int
) -> list[tuple[int, int, int]]:
    """Every bucket's start, its posts and the time of its last one."""
    return db.execute(
        "SELECT start, sum(posts), max(latest) FROM activity "
        "WHERE span = ? AND start >= ? AND start < ? AND source = ? GROUP BY start ORDER BY start",
        (span, start, end, source),
    ).fetchall()


def _is_silent(db: sqlite3.Connection, source: str, last_post: int, now: int) -> bool:
    before = _buckets(db, source, MINUTE, last_post - _PACE_BUCKETS * MINUTE, last_post + 1)
    return _overdue(before, MINUTE, now - last_post)


def _overdue(before: list[tuple[int, int, int]], span: int, silence: int) -> bool:
    if not before:
        return True
    pace = sum(posts for _, posts, _ in before) / (before[-1][0] + span - before[0][0])
    return silence >= _SHORTEST_OUTAGE and pace * silence >= _MISSED_POSTS
