"""The SQLite file: its tables, its format version, and how it is opened."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from moodwire.posts.errors import MoodwireError

STORE_FORMAT = 1
MINUTE, QUARTER, HOUR, DAY = 60, 900, 3600, 86_400
# Counts are kept at three resolutions, so that no chart adds up more than a few thousand rows.
SPANS = (MINUTE, QUARTER, 6 * HOUR)

_MOST_PARAMETERS = 10_000
_BUSY_SECONDS = 30

_TABLES = """
CREATE TABLE serial (next INTEGER NOT NULL);
INSERT INTO serial VALUES (0);

-- The columns are those of Entry.
CREATE TABLE posts (
    key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, stored INTEGER NOT NULL,
    timed INTEGER NOT NULL, wording INTEGER, copy INTEGER NOT NULL, slot INTEGER NOT NULL);
CREATE INDEX posts_by_age ON posts (stored);
CREATE INDEX posts_by_wording ON posts (wording, copy) WHERE wording IS NOT NULL;
CREATE VIRTUAL TABLE search USING fts5(
    terms, content='', detail=none, columnsize=0, tokenize=ascii);
INSERT INTO search (search, rank) VALUES ('automerge', 8);

-- When SQLite moves rows between pages it leaves copies that secure_delete does not reach. So text
-- is only appended, or blanked where it lies; a blank's row goes when its neighbours expire.
CREATE TABLE records (slot INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE blanks (stored INTEGER, slot INTEGER, PRIMARY KEY (stored, slot)) WITHOUT ROWID;

-- `expires` is null if the post was ever here: no replay may bring that one back.
CREATE TABLE deletions (id TEXT PRIMARY KEY, expires INTEGER) WITHOUT ROWID;
CREATE INDEX deletions_by_age ON deletions (expires) WHERE expires IS NOT NULL;

CREATE TABLE tallies (
    span INTEGER, brand TEXT, start INTEGER, timed INTEGER, negative INTEGER, neutral INTEGER,
    positive INTEGER, skipped INTEGER, reposts INTEGER, copies INTEGER,
    PRIMARY KEY (span, brand, start, timed)) WITHOUT ROWID;

-- Every post, branded or not: where outages and model changes are read from.
CREATE TABLE activity (
    span INTEGER, start INTEGER, source TEXT, model TEXT, posts INTEGER, latest INTEGER,
    stored INTEGER, PRIMARY KEY (span, start, source, model)) WITHOUT ROWID;
CREATE INDEX activity_by_age ON activity (stored);

CREATE TABLE dead_letters (
    number INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, post_id TEXT,
    stored INTEGER NOT NULL, record BLOB NOT NULL);
CREATE INDEX dead_letters_by_post ON dead_letters (post_id);
CREATE INDEX dead_letters_by_age ON dead_letters (stored);

-- Labelled posts, which retention leaves alone. Their text too is only appended or blanked.
CREATE TABLE case_records (slot INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE cases (
    slot INTEGER PRIMARY KEY, id TEXT NOT NULL, digest TEXT NOT NULL, set_aside INTEGER NOT NULL,
    UNIQUE (id, digest));
CREATE TABLE votes (
    slot INTEGER REFERENCES cases ON DELETE CASCADE ON UPDATE CASCADE, towards TEXT, labeller TEXT,
    label TEXT NOT NULL, time INTEGER NOT NULL, firm INTEGER NOT NULL,
    PRIMARY KEY (slot, towards, labeller)) WITHOUT ROWID;

-- Work that stored posts still ask for, written with them so that a crash loses none.
CREATE TABLE unsent_windows (start INTEGER, brand TEXT, PRIMARY KEY (start, brand)) WITHOUT ROWID;
CREATE TABLE unjudged (brand TEXT PRIMARY KEY, since INTEGER NOT NULL) WITHOUT ROWID;

-- A record here names its examples and holds none of their text.
CREATE TABLE alerts (
    id TEXT PRIMARY KEY, brand TEXT NOT NULL, kind TEXT NOT NULL, start INTEGER NOT NULL,
    until INTEGER NOT NULL, record BLOB NOT NULL);
CREATE INDEX alerts_by_brand ON alerts (brand, until);
CREATE TABLE unsent_alerts (
    channel TEXT, id TEXT REFERENCES alerts ON DELETE CASCADE, PRIMARY KEY (channel, id));
"""


def store_path(data_dir: Path) -> Path:
    return data_dir / "monitor.sqlite"


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Create the store if need be. Any one thread at a time may use the connection."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with explained(path):
        db = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        version = _version(db, path)
        db.executescript(
            "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;"
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            "PRAGMA foreign_keys = ON; PRAGMA cache_size = -64000;"
            "PRAGMA wal_autocheckpoint = 8000;"
        )
        if not version:
            db.executescript(f"BEGIN; {_TABLES} PRAGMA user_version = {STORE_FORMAT}; COMMIT;")
    return db


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One unchanging view of the store, while the monitor goes on writing."""
    if not path.exists():
        raise MoodwireError(
            f"no store at {path}; `moodwire run` and `moodwire monitor` make one, "
            "and --data-dir says where"
        )
    with explained(path), closing(sqlite3.connect(path, _BUSY_SECONDS)) as db:
        db.executescript("PRAGMA query_only = ON; BEGIN;")
        _version(db, path)
        yield db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's failures into one line that names the file."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise MoodwireError(
            f"cannot use the store {path}: {error}; check the disk, or choose another --data-dir"
        ) from error


def among(db: sqlite3.Connection, sql: str, values: Sequence[object]) -> list[Any]:
    """Run a statement whose `IN ({})` takes any number of values."""
    rows = []
    for start in range(0, len(values), _MOST_PARAMETERS):
        part = values[start : start + _MOST_PARAMETERS]
        rows += db.execute(sql.format(",".join("?" * len(part))), part).fetchall()
    return rows


def blank(db: sqlite3.Connection, table: str, slots: Sequence[int]) -> None:
    """Overwrite records where they lie."""
    among(db, f"UPDATE {table} SET record = zeroblob(length(record)) WHERE slot IN ({{}})", slots)


def _version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > STORE_FORMAT:
        db.close()
        raise MoodwireError(
            f"{path} has store format {version}, newer than {STORE_FORMAT}; upgrade Moodwire"
        )
    return version
