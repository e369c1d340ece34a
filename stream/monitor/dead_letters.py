"""Refused records, kept because they would vanish with the embedded broker."""

import sqlite3
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from moodwire.posts.record import DeadLetter, encode
from moodwire.stream.monitor.database import among


class _Identified(msgspec.Struct):
    id: str | int


def keep(db: sqlite3.Connection, letters: Sequence[DeadLetter], now: int) -> int:
    """Store each letter once, unless its post was deleted, and return how many were new."""
    rows = []
    for letter in letters:
        record = encode(letter)
        # Offsets alone will not do: the embedded broker's start again at zero.
        rows.append((sha256(record).hexdigest(), _post_id(letter), now, record))
    return db.executemany(
        "INSERT OR IGNORE INTO dead_letters (digest, post_id, stored, record) "
        "SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM deletions WHERE id = ?2)",
        rows,
    ).rowcount


def forget(db: sqlite3.Connection, post_ids: Sequence[str]) -> list[str]:
    """Drop the letters that hold these posts, and return the ids that had one."""
    rows = among(db, "DELETE FROM dead_letters WHERE post_id IN ({}) RETURNING post_id", post_ids)
    return [post_id for (post_id,) in rows]


def _post_id(letter: DeadLetter) -> str | None:
    try:
        return str(msgspec.json.decode(letter.value or b"", type=_Identified).id)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
