"""The periods that the console offers, cut into steps."""

import sqlite3
from typing import Literal

from msgspec import Struct

from moodwire.stream.monitor.counts import total
from moodwire.stream.monitor.database import DAY, HOUR, MINUTE, QUARTER
from moodwire.stream.monitor.queries import extent, step_end, totals

Range = Literal["1h", "6h", "24h", "7d", "30d", "all"]

_LENGTH_AND_STEP: dict[Range, tuple[int, int]] = {
    "1h": (HOUR, MINUTE),
    "6h": (6 * HOUR, 5 * MINUTE),
    "24h": (DAY, QUARTER),
    "7d": (7 * DAY, 2 * HOUR),
    "30d": (30 * DAY, 6 * HOUR),
}
_STEPS = (MINUTE, 5 * MINUTE, QUARTER, HOUR, 2 * HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY)
_FEWEST_STEPS, _MOST_STEPS = 12, 125
_POSTS_FOR_A_CHART = 3000


class Period(Struct, frozen=True):
    range: Range
    start: int
    end: int
    step: int

    @property
    def previous(self) -> "Period":
        return Period(self.range, 2 * self.start - self.end, self.start, self.step)

    @property
    def bounds(self) -> tuple[int, int, int]:
        return self.start, self.end, self.step


def period_of(db: sqlite3.Connection, name: Range | None, now: int) -> Period:
    """Without a name: the shortest period with posts enough for a chart, or else all of them."""
    first, last = extent(db) or (now, now)
    if name and name != "all":
        return _ending_now(name, now)
    if name is None:
        for shortest in ("6h", "24h", "7d"):
            period = _ending_now(shortest, now)
            posts = total(totals(db, *period.bounds).values()).volume
            if first < period.start and posts >= _POSTS_FOR_A_CHART:
                return period
    # A store that is being fed shows the present, so that a silence is seen.
    last = max(last, now) if now - last < DAY else last
    step = next(step for step in _STEPS if last - first < step * _MOST_STEPS)
    end = step_end(last, step)
    return Period("all", min(first - first % step, end - _FEWEST_STEPS * step), end, step)


def _ending_now(name: Range, now: int) -> Period:
    length, step = _LENGTH_AND_STEP[name]
    end = step_end(now, step)
    return Period(name, end - length, end, step)
