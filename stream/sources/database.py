"""Source state that changes with every post, and so lives in SQLite."""

import functools
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moodwire.posts.errors import MoodwireError
from moodwire.stream.sources.positions import STATE_FORMAT, refuse_newer, state_folder


class Database:
    def __init__(self, data_dir: Path, name: str, table: str) -> None:
        self._path = state_folder(data_dir) / f"{name}.sqlite"
        with self.transaction() as connection:
            refuse_newer(self._path, connection.execute("PRAGMA user_version").fetchone()[0])
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            connection.execute(f"PRAGMA user_version = {STATE_FORMAT}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """No other process writes until the block ends."""
        try:
            with self._connection as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.DatabaseError as error:
            raise MoodwireError(
                f"cannot use {self._path}: {error}; check the disk, or delete it to start afresh"
            ) from None

    @functools.cached_property
    def _connection(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=30, check_same_thread=False)
        weakref.finalize(self, connection.close)
        # A write has to outlast the process, but cannot wait for the disk on every post.
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = PERSIST")
        return connection
