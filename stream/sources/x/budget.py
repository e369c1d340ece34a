"""The day's count of posts read from X, shared by every process that uses one data folder."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge

from moodwire.stream.sources.base import Clock
from moodwire.stream.sources.database import Database
from moodwire.stream.sources.retry import Interruption

_DOLLARS_PER_POST = 0.005
_DAY = 86_400


class BudgetSpentError(Interruption):
    """Too little is left of today's budget."""


class Budget:
    def __init__(self, data_dir: Path, limit: int, clock: Clock) -> None:
        self.limit = limit
        self._clock = clock
        self._database = Database(data_dir, "x-budget", "reads (day INTEGER PRIMARY KEY, posts)")
        self._spend = Counter(
            "moodwire_x_spend_dollars_total", "Cost of the posts read from X.", registry=None
        )

    def __str__(self) -> str:
        return f"{self.left():,} of {self.limit:,} posts ({cost(self.limit)}) are left today"

    def export(self, registry: CollectorRegistry) -> None:
        registry.register(self._spend)
        limit = Gauge("moodwire_x_budget_posts", "The daily budget.", registry=registry)
        limit.set(self.limit)
        used = Gauge("moodwire_x_budget_used_posts", "Posts read this UTC day.", registry=registry)
        used.set_function(self.used)

    def used(self) -> int:
        with self._database.transaction() as database:
            return _add(database, self._today(), 0)

    def left(self) -> int:
        return max(0, self.limit - self.used())

    def charge(self, posts: int) -> int:
        """Count posts that have already come, and return how many more may."""
        self._spend.inc(posts * _DOLLARS_PER_POST)
        with self._database.transaction() as database:
            return self.limit - _add(database, self._today(), posts)

    @contextmanager
    def reserved(self, least: int, most: int, keep_back: int = 0) -> Iterator[int]:
        """Hold posts back for one request, so that no other process can spend them meanwhile."""
        day = self._today()
        with self._database.transaction() as database:
            granted = min(most, self.limit - keep_back - _add(database, day, 0))
            if granted < least:
                raise self.spent()
            _add(database, day, granted)
        try:
            yield granted
        finally:
            with self._database.transaction() as database:
                _add(database, day, -granted)

    def spent(self) -> BudgetSpentError:
        return BudgetSpentError(
            "budget",
            f"today's X budget of {self.limit:,} posts ({cost(self.limit)}) is "
            "spent; it renews at 00:00 UTC, or raise --x-daily-budget",
            not_before=(self._today() + 1) * _DAY,
        )

    def _today(self) -> int:
        return int(self._clock.now() // _DAY)


def cost(posts: int) -> str:
    return f"${math.ceil(posts * _DOLLARS_PER_POST * 100 - 1e-6) / 100:,.2f}"


def _add(database: sqlite3.Connection, day: int, posts: int) -> int:
    rows = database.execute(
        "INSERT INTO reads VALUES (?1, ?2) ON CONFLICT DO UPDATE SET posts = posts + ?2 "
        "RETURNING posts",
        (day, posts),
    ).fetchall()
    return int(rows[0][0])
