"""The one way to change stored posts, so that the search index and the tallies always follow."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from moodwire.posts.record import encode
from moodwire.stream.monitor.counts import CATEGORIES, Counts
from moodwire.stream.monitor.database import HOUR, MINUTE, SPANS, among, blank
from moodwire.stream.monitor.entry import COLUMNS, TABLES, Entry, facet, from_row
from moodwire.stream.monitor.words import checksums, fold, wording

_COLUMN_OF = {category: column for column, category in enumerate(CATEGORIES)}
_ADD_TALLY = (
    f"INSERT INTO tallies VALUES ({','.join('?' * (4 + len(CATEGORIES)))}) "
    "ON CONFLICT DO UPDATE SET "
    + ", ".join(f"{name} = {name} + excluded.{name}" for name in Counts._fields)
)
_DROP_EMPTY_TALLY = (
    "DELETE FROM tallies WHERE (span, brand, start, timed) = (?, ?, ?, ?) "
    f"AND {' + '.join(Counts._fields)} = 0"
)

# What each brand, minute and value of `timed` gains in each category.
Changes = dict[tuple[str, int, bool], list[int]]


def load(db: sqlite3.Connection, column: str, values: Sequence[object]) -> list[Entry]:
    """The entries with these values of `id` or `key`."""
    rows = among(db, f"SELECT {COLUMNS} FROM {TABLES} WHERE {column} IN ({{}})", values)
    return list(map(from_row, rows))


def exchange(db: sqlite3.Connection, old: Sequence[Entry], new: Sequence[Entry]) -> Changes:
    """Take `old` out and put `new` in, inside the caller's transaction."""
    changes: Changes = defaultdict(_no_change)
    _erase(db, old, changes)
    worded = [(entry, _read_words(entry)) for entry in new]
    firsts, recast = _first_of_each_wording(db, old, new)
    _erase(db, recast, changes)
    worded += [(entry, checksums(fold(entry.post.text))) for entry in recast]
    # The search index writes a new segment whenever keys go down.
    worded.sort(key=lambda pair: pair[0].key)
    terms = []
    (free,) = db.execute("SELECT coalesce(max(slot), 0) + 1 FROM records").fetchone()
    for slot, (entry, words) in enumerate(worded, free):
        entry.slot = slot
        entry.copy = entry.wording is not None and firsts[entry.wording] != entry.key
        terms.append((entry.key, words + _count(entry, 1, changes)))
    db.executemany("INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?, ?)", [e.row() for e, _ in worded])
    db.executemany(
        "INSERT INTO records VALUES (?, ?)", [(e.slot, encode(e.post)) for e, _ in worded]
    )
    db.executemany("INSERT INTO search (rowid, terms) VALUES (?, ?)", terms)
    _tally(db, changes)
    return changes


def _no_change() -> list[int]:
    return [0] * len(CATEGORIES)


def _read_words(entry: Entry) -> str:
    """Give the entry its wording, which only posts of one hour can share; return its terms."""
    post, folded = entry.post, fold(entry.post.text)
    shared = None if post.repost else wording(folded, [brand.name for brand in post.brands])
    # The hour goes first, so that a batch touches few pages of the index.
    entry.wording = int.from_bytes((entry.time // HOUR).to_bytes(3) + shared) if shared else None
    return checksums(folded)


def _first_of_each_wording(
    db: sqlite3.Connection, old: Sequence[Entry], new: Sequence[Entry]
) -> tuple[dict[int, int], list[Entry]]:
    """The key of each wording's original, and the stored posts that gain or lose that place."""
    wordings = sorted({entry.wording for entry in (*old, *new) if entry.wording is not None})
    stored = among(
        db,
        "SELECT wording, min(key), copy FROM posts WHERE wording IN ({}) GROUP BY wording",
        wordings,
    )
    firsts = {shared: key for shared, key, _ in stored}
    for entry in new:
        if entry.wording is not None:
            key = entry.key
            firsts[entry.wording] = min(key, firsts.get(entry.wording, key))
    recast = [key for shared, key, copy in stored if copy != (key != firsts[shared])]
    return firsts, load(db, "key", recast)


def _erase(db: sqlite3.Connection, entries: Sequence[Entry], changes: Changes) -> None:
    terms = [
        (entry.key, checksums(fold(entry.post.text)) + _count(entry, -1, changes))
        for entry in sorted(entries, key=attrgetter("key"))
    ]
    among(db, "DELETE FROM posts WHERE key IN ({})", [key for key, _ in terms])
    blank(db, "records", [entry.slot for entry in entries])
    db.executemany("INSERT INTO blanks VALUES (?, ?)", [(e.stored, e.slot) for e in entries])
    db.executemany("INSERT INTO search (search, rowid, terms) VALUES ('delete', ?, ?)", terms)


def _count(entry: Entry, sign: int, changes: Changes) -> str:
    """Note the entry in `changes`, and return its facets for the search index."""
    minute, facets = entry.time - entry.time % MINUTE, ""
    for brand in entry.post.brands:
        category = entry.category(brand)
        changes[brand.name, minute, entry.timed][_COLUMN_OF[category]] += sign
        facets += " " + facet(brand.name, category)
    return facets


def _tally(db: sqlite3.Connection, changes: Changes) -> None:
    sums: dict[tuple[int, str, int, bool], list[int]] = defaultdict(_no_change)
    for (brand, minute, timed), change in changes.items():
        for span in SPANS:
            cell = span, brand, minute - minute % span, timed
            sums[cell] = list(map(int.__add__, sums[cell], change))
    db.executemany(_ADD_TALLY, [(*cell, *change) for cell, change in sums.items()])
    db.executemany(_DROP_EMPTY_TALLY, [cell for cell, change in sums.items() if sum(change) < 0])
