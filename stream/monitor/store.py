"""Takes batches into the store: each id once, and edits and deletes in any order."""

import math
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from moodwire.posts.record import Label
from moodwire.stream.monitor import coverage, dead_letters, ledger, namesakes
from moodwire.stream.monitor.batch import Batch
from moodwire.stream.monitor.database import DAY, HOUR, among, open_for_writing, transaction
from moodwire.stream.monitor.entry import (
    COLUMNS,
    FILE_SOURCE,
    SERIAL_BITS,
    TABLES,
    Entry,
    from_row,
    merge,
)
from moodwire.stream.monitor.labels import cases

# How late a post may be and still page someone. A stream can lag; a file is history.
_NEWS_SECONDS, _FILE_NEWS_SECONDS = HOUR, 300
_EXPIRED_AT_ONCE = 5000


@dataclass
class Receipt:
    """What became of a batch. `mentions` has each id once for each brand that it names."""

    outcomes: Counter[str] = field(default_factory=Counter)
    mentions: Counter[tuple[str, Label | None]] = field(default_factory=Counter)


class Store:
    """The writing side. One thread at a time may use it."""

    def __init__(self, path: Path, keep_days: float = math.inf) -> None:
        self.db = open_for_writing(path)
        self._keep_seconds = keep_days * DAY
        # An earlier process may have died before it wiped the log.
        self._log_holds_erased_text = True

    def close(self) -> None:
        self.db.close()

    def add(self, batch: Batch, now: float) -> Receipt:
        """When this returns, the whole batch is on disk. If it raises, none of it is."""
        receipt = Receipt()
        with transaction(self.db):
            receipt.outcomes["deleted"] = self._delete(batch.deleted_ids, now)
            self._take(batch.entries, int(now), receipt)
            receipt.outcomes["dead"] = dead_letters.keep(self.db, batch.dead_letters, int(now))
        return receipt

    def exchange(self, old: Sequence[Entry], new: Sequence[Entry]) -> None:
        """Replace stored posts and have their windows sent again, inside a transaction."""
        changes = ledger.exchange(self.db, old, new)
        self.db.executemany(
            "INSERT OR IGNORE INTO unsent_windows VALUES (?, ?)",
            [(minute, brand) for brand, minute, _ in changes],
        )
        self._log_holds_erased_text |= bool(old)

    def expire(self, now: float) -> bool:
        """Forget some of what is past retention, and say whether more posts may be."""
        db, before = self.db, now - self._keep_seconds
        with transaction(db):
            rows = db.execute(
                f"SELECT {COLUMNS} FROM {TABLES} WHERE stored < ? LIMIT ?",
                (before, _EXPIRED_AT_ONCE),
            ).fetchall()
            # The windows were right as they were sent, so they are not sent again.
            ledger.exchange(db, list(map(from_row, rows)), [])
            slots = db.execute("DELETE FROM blanks WHERE stored < ? RETURNING slot", (before,))
            db.executemany("DELETE FROM records WHERE slot = ?", slots.fetchall())
            db.execute("DELETE FROM deletions WHERE expires < ?", (now,))
            db.execute("DELETE FROM dead_letters WHERE stored < ?", (before,))
            db.execute("DELETE FROM alerts WHERE until < ?", (min(before, now - DAY),))
            db.execute("DELETE FROM activity WHERE stored < ?", (before,))
        self._log_holds_erased_text |= bool(rows)
        return len(rows) == _EXPIRED_AT_ONCE

    def wipe_log(self) -> None:
        """Empty the write-ahead log, which has old pages. A long reader puts this off."""
        if self._log_holds_erased_text:
            (patience,) = self.db.execute("PRAGMA busy_timeout").fetchone()
            self.db.execute("PRAGMA busy_timeout = 200")
            busy, *_ = self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self.db.execute(f"PRAGMA busy_timeout = {patience}")
            self._log_holds_erased_text = bool(busy)

    def _delete(self, ids: list[str], now: float) -> int:
        if not ids:
            return 0
        # A delete cannot say which of the rows with its number it means.
        ids = list({*ids, *namesakes.of(self.db, "posts", ids)})
        entries = ledger.load(self.db, "id", ids)
        held = {entry.post.id for entry in entries}
        held.update(dead_letters.forget(self.db, ids))
        held.update(cases.forget(self.db, ids, [entry.post for entry in entries]))
        self.exchange(entries, [])
        self._log_holds_erased_text |= bool(held)
        self.db.executemany(
            "INSERT OR IGNORE INTO deletions VALUES (?, ?)",
            [(id_, None if id_ in held else int(now + self._keep_seconds)) for id_ in ids],
        )
        return len(held)

    def _take(self, entries: list[Entry], now: int, receipt: Receipt) -> None:
        _part_namesakes(self.db, entries)
        # An edit without brands may be of a post that had some.
        ids = list({e.post.id: None for e in entries if e.post.brands or e.post.edited_at})
        deleted = self._deleted_among(ids)
        stored = {entry.post.id: entry for entry in ledger.load(self.db, "id", ids)}
        changed: dict[str, Entry] = {}
        first_seen, outcomes = [], []
        for entry in entries:
            post = entry.post
            if not post.brands:
                entry.post = post = replace(post, text="", author_id=None)
            kept = changed.get(post.id) or stored.get(post.id)
            if not post.brands and not post.edited_at:
                outcome = "unbranded"
            elif post.id in deleted or (kept and (entry := merge(kept, entry)) == kept):
                outcome = "repeated"
            else:
                outcome = "edited" if kept else "stored"
                changed[post.id] = entry
            if outcome in ("stored", "unbranded"):
                first_seen.append(entry)
            outcomes.append(outcome)
        receipt.outcomes.update(outcomes)
        receipt.mentions.update(_new_mentions(changed, stored))
        new = list(changed.values())
        _number(self.db, new, now)
        self._log_holds_erased_text |= cases.follow(self.db, new)
        self.exchange([stored[id_] for id_ in changed.keys() & stored.keys()], new)
        _ask_for_judging(self.db, new, now)
        coverage.record(self.db, first_seen, now)

    def _deleted_among(self, ids: list[str]) -> set[str]:
        found = [id_ for (id_,) in among(self.db, "SELECT id FROM deletions WHERE id IN ({})", ids)]
        among(self.db, "UPDATE deletions SET expires = NULL WHERE id IN ({})", found)
        return set(found)


def _part_namesakes(db: sqlite3.Connection, entries: list[Entry]) -> None:
    """Give a row an id of its own if another post, with other words, already has its number."""
    rows = [
        entry
        for entry in entries
        if (post := entry.post).source == FILE_SOURCE and post.brands and not post.edited_at
        if len(post.id) <= namesakes.LONGEST_ROW_NUMBER
    ]
    holders = {e.post.id: e.post for e in ledger.load(db, "id", [row.post.id for row in rows])}
    for row in rows:
        holder = holders.setdefault(row.post.id, row.post)
        if holder.text != row.post.text and not holder.edited_at:
            own = cases.digest(row.post.text)
            if own != cases.digest(holder.text):
                row.post = replace(row.post, id=namesakes.renamed(row.post.id, own))


def _new_mentions(
    changed: dict[str, Entry], stored: dict[str, Entry]
) -> list[tuple[str, Label | None]]:
    return [
        (brand.name, brand.label)
        for id_, entry in changed.items()
        for brand in entry.post.brands
        if id_ not in stored or all(brand.name != had.name for had in stored[id_].post.brands)
    ]


def _number(db: sqlite3.Connection, entries: list[Entry], now: int) -> None:
    sql = "UPDATE serial SET next = next + ? RETURNING next"
    ((end,),) = db.execute(sql, (len(entries),)).fetchall()
    for serial, entry in enumerate(entries, end - len(entries)):
        entry.serial, entry.stored = serial % (1 << SERIAL_BITS), now


def _ask_for_judging(db: sqlite3.Connection, entries: list[Entry], now: int) -> None:
    (oldest,) = db.execute("SELECT min(stored) FROM posts").fetchone()
    since: dict[str, int] = {}
    for entry in entries:
        news = _FILE_NEWS_SECONDS if entry.post.source == FILE_SOURCE else _NEWS_SECONDS
        # What came while the monitor was away is still news. What came before it ever ran is not.
        told = entry.arrived if entry.arrived >= (oldest or now) else now
        if entry.timed and entry.time >= told - news:
            for brand in entry.post.brands:
                since[brand.name] = min(entry.time, since.get(brand.name, now))
    db.executemany(
        "INSERT INTO unjudged VALUES (?1, ?2) ON CONFLICT DO UPDATE SET since = min(since, ?2)",
        since.items(),
    )
