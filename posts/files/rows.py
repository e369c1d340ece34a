"""What the reader gives out, and what each format hands to it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat
from typing import Any

from msgspec import Struct, structs

from moodwire.posts.files.columns import plain_name
from moodwire.posts.record import Deletion, Label, Post

Record = dict[str, Any]

BAD_BYTES = "it has bytes that are not text in this encoding; if many rows do, set --encoding"
_RAW_CHARACTERS = 50_000


class Row(Struct):
    """A post, the line on which its record starts, and all the columns of that record."""

    post: Post
    label: Label | None
    line: int
    columns: Record

    def get(self, name: str) -> str | None:
        """The text in a column, whatever the case and spacing of its name. None if blank."""
        for column, value in self.columns.items():
            if value is not None and plain_name(column) == plain_name(name):
                return str(value).strip() or None
        return None


class BadRow(Struct):
    """A record that holds no readable post. `text` is the record, as far as that is at hand."""

    line: int
    reason: str
    text: str = ""

    @property
    def raw(self) -> bytes:
        """The start of the record, small enough for a dead letter."""
        return self.text[:_RAW_CHARACTERS].encode(errors="backslashreplace")


class Batch(Struct):
    """`progress` runs from 0 to 1, and is None for a pipe."""

    posts: list[Post]
    deletions: list[Deletion]
    bad: list[BadRow]
    progress: float | None


@dataclass
class Cells:
    """Rows of a table, none wider than `names`. Cells that a row lacks are blank."""

    names: Sequence[str]
    lines: list[int] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)

    def column(self, name: str) -> list[Any]:
        index = self.names.index(name)
        return [row[index] if index < len(row) else "" for row in self.rows]

    def record(self, index: int) -> Record:
        return dict(zip(self.names, self.rows[index], strict=False))


@dataclass
class Objects:
    """Flat JSON objects. `names` has the keys of them all."""

    names: Collection[str]
    lines: Sequence[int]
    rows: list[Record]

    def column(self, name: str) -> list[Any]:
        return list(map(dict.get, self.rows, repeat(name)))

    def record(self, index: int) -> Record:
        return self.rows[index]


@dataclass
class Structs:
    """JSON objects that were decoded into structs, whose fields are `names`."""

    names: Sequence[str]
    lines: Sequence[int]
    rows: Sequence[Struct]

    @cached_property
    def _cells(self) -> list[Any]:
        return list(chain.from_iterable(map(structs.astuple, self.rows)))

    def column(self, name: str) -> list[Any]:
        return self._cells[self.names.index(name) :: len(self.names)]

    def record(self, index: int) -> Record:
        fields = structs.asdict(self.rows[index])
        return {name: value for name, value in fields.items() if value is not None}


Table = Cells | Objects | Structs


@dataclass
class Chunk:
    """A stretch of a file: columns still to be read, what a platform's reader gave, the rest."""

    table: Table | None = None
    rows: list[Row] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    bad: list[BadRow] = field(default_factory=list)
