"""Questions to the store, for the console, the alerts and `moodwire export` alike."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import LABELS
from moodwire.stream.monitor.counts import CATEGORIES, Category, Counts, total
from moodwire.stream.monitor.database import SPANS
from moodwire.stream.monitor.entry import COLUMNS, SERIAL_BITS, TABLES, Entry, facet, from_row
from moodwire.stream.monitor.words import checksums, fold, words

END_OF_TIME = (1 << 63 - SERIAL_BITS) - 1
MOST_SEARCH_WORDS = 20

_SUMS = ", ".join(f"sum({name})" for name in Counts._fields)
_MATCHING = f"FROM search CROSS JOIN {TABLES} WHERE key = search.rowid AND search MATCH ?"


@dataclass(frozen=True)
class Selection:
    """Posts from `start` up to `end` that hold all the words of `search`."""

    brands: Sequence[str]
    start: int = 0
    end: int = END_OF_TIME
    categories: Sequence[Category] = CATEGORIES
    search: str = ""


def brand_names(db: sqlite3.Connection) -> list[str]:
    sql = "SELECT DISTINCT brand FROM tallies WHERE span = ? ORDER BY brand COLLATE NOCASE"
    return [name for (name,) in db.execute(sql, (SPANS[-1],))]


def choose_brands(db: sqlite3.Connection, typed: Sequence[str]) -> list[str]:
    """The stored brands that these names mean, in whatever case. No names mean all."""
    known, chosen = brand_names(db), []
    for name in typed:
        alike = [name] if name in known else [b for b in known if b.casefold() == name.casefold()]
        if not alike:
            raise MoodwireError(f"no posts for {name!r}; the stored brands are {known}")
        chosen += alike
    return chosen or known


def extent(db: sqlite3.Connection) -> tuple[int, int] | None:
    """The times of the first and the last stored post."""
    sql = "SELECT (SELECT min(key) FROM posts), (SELECT max(key) FROM posts)"
    first, last = db.execute(sql).fetchone()
    return None if first is None else (first >> SERIAL_BITS, last >> SERIAL_BITS)


def find(
    db: sqlite3.Connection,
    selection: Selection,
    *,
    newest_first: bool = True,
    limit: int | None = None,
    before_key: int = END_OF_TIME << SERIAL_BITS,
) -> Iterator[Entry]:
    search = fold(selection.search)
    wanted = set(words(search))
    if len(wanted) > MOST_SEARCH_WORDS:
        raise MoodwireError(f"a search takes at most {MOST_SEARCH_WORDS} words; leave some out")
    facets = [facet(brand, kind) for brand in selection.brands for kind in selection.categories]
    if not facets or (selection.search.strip() and not wanted):
        return iter(())
    start, end = (
        min(max(time, 0), END_OF_TIME) << SERIAL_BITS for time in (selection.start, selection.end)
    )
    match = " AND ".join([f"({' OR '.join(facets)})", *set(checksums(search).split())])
    rows = db.execute(
        f"SELECT {COLUMNS} {_MATCHING} AND search.rowid >= ? AND search.rowid < ? "
        f"ORDER BY search.rowid {'DESC' if newest_first else 'ASC'}",
        (match, start, min(end, before_key)),
    )
    entries = map(from_row, rows)
    return islice(
        (e for e in entries if not wanted or wanted.issubset(words(fold(e.post.text)))), limit
    )


def with_words(
    db: sqlite3.Connection, text: str, may_be: Callable[[str], bool], most: int
) -> list[Entry]:
    """The newest posts, of any brand, that may hold all these words and whose id `may_be` it."""
    terms = " AND ".join(checksums(fold(text)).split()[:MOST_SEARCH_WORDS])
    sql = f"SELECT id, {COLUMNS} {_MATCHING} ORDER BY search.rowid DESC"
    with closing(db.cursor()) as cursor:
        rows = cursor.execute(sql, (terms,)) if terms else ()
        return [from_row(row[1:]) for row in islice((r for r in rows if may_be(r[0])), most)]


def newest_judged(db: sqlite3.Connection, most: int) -> Iterator[Entry]:
    """Of any brand: no reposts, copies or skipped posts."""
    return find(db, Selection(brand_names(db), categories=LABELS), limit=most)


def step_end(time: float, step: int) -> int:
    """Where the step that holds this time ends."""
    return (int(time) // step + 1) * step


def span_for(step: int) -> int:
    """The coarsest tallies that add up to whole steps."""
    return max(span for span in SPANS if step % span == 0)


def series(
    db: sqlite3.Connection, brand: str, start: int, end: int, step: int, timed_only: bool = False
) -> list[Counts]:
    """The counts of every step from `start` to `end`, both of which are multiples of `step`."""
    points = [Counts()] * ((end - start) // step)
    for index, *counts in db.execute(
        f"SELECT (start - ?1) / ?2, {_SUMS} FROM tallies WHERE span = ?3 AND brand = ?4 "
        "AND start >= ?1 AND start < ?5 AND timed >= ?6 GROUP BY 1",
        (start, step, span_for(step), brand, end, timed_only),
    ):
        points[index] = Counts(*counts)
    return points


def totals(db: sqlite3.Connection, start: int, end: int, step: int) -> dict[str, Counts]:
    """Each brand's counts from `start` to `end`, both of which are multiples of `step`."""
    sql = (
        f"SELECT {_SUMS} FROM tallies WHERE span = ? AND brand = ? AND start >= ? AND start < ? "
        "GROUP BY brand"
    )
    return {
        brand: total(db.execute(sql, (span_for(step), brand, start, end)))
        for brand in brand_names(db)
    }
