"""A dated file's periods, and the posts that each run draws from them."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from moodwire.models.selection import Rows
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.rows import Row
from moodwire.training.study.settings import StudySettings

log = logging.getLogger(__name__)
_PERIODS_LISTED = 12


class Periods(NamedTuple):
    """Row numbers by period."""

    base_name: str
    base: Rows
    later: dict[str, Rows]


class Draw(NamedTuple):
    base: Rows
    tests: dict[str, Rows]
    pools: dict[str, Rows]


def periods_of(rows: Sequence[Row], settings: StudySettings) -> Periods:
    members = _members(rows, settings)
    sizes = [f"{name}: {len(posts):,}" for name, posts in members.items()]
    found = ", ".join(sizes[:_PERIODS_LISTED] + ["…"] * (len(sizes) > _PERIODS_LISTED))
    large = [name for name, posts in members.items() if len(posts) >= settings.base_size]
    base = str(settings.base_period or next(iter(large), "")).upper()
    if base not in large:
        raise MoodwireError(
            f"the base period needs {settings.base_size:,} different posts, and the file has "
            f"{found}; see --base-period, --base-size and --period"
        )
    needed, later = settings.test_size + settings.pool_size, {}
    for name, posts in members.items():
        if name > base and len(posts) >= needed:
            later[name] = posts
    if not later:
        raise MoodwireError(
            f"no period after {base} has {needed:,} different posts, as the file has {found}; "
            "see --period, --test-size and --pool-size"
        )
    if small := [name for name in members if name > base and name not in later]:
        log.warning("left out, with fewer than %d posts: %s", needed, ", ".join(small))
    return Periods(base, members[base], later)


def draw(periods: Periods, settings: StudySettings, random: np.random.Generator) -> Draw:
    drawn = Draw(random.choice(periods.base, settings.base_size, replace=False), {}, {})
    for name, posts in periods.later.items():
        both = random.choice(posts, settings.test_size + settings.pool_size, replace=False)
        drawn.tests[name], drawn.pools[name] = np.split(both, [settings.test_size])
    return drawn


def _members(rows: Sequence[Row], settings: StudySettings) -> dict[str, Rows]:
    dated = sorted((row.post.created_at, at) for at, row in enumerate(rows) if row.post.created_at)
    if not dated:
        raise MoodwireError("the study needs each post's date; name its column with --date-column")
    if len(dated) < len(rows):
        log.warning("left out, with no date: %s posts", f"{len(rows) - len(dated):,}")
    # A repeated text could be learned from and tested on, so only its first time counts.
    seen, members = set(), defaultdict(list)
    for time, at in dated:
        if rows[at].post.text not in seen:
            seen.add(rows[at].post.text)
            members[_period(time, settings)].append(at)
    return {name: np.array(members[name]) for name in sorted(members)}


def _period(time: datetime, settings: StudySettings) -> str:
    part = {"year": "", "quarter": f"-Q{(time.month + 2) // 3}", "month": f"-{time.month:02}"}
    return f"{time.year}{part[settings.period]}"
