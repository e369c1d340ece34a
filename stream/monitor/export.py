"""A selection of stored posts as CSV or JSON Lines, oldest first."""

import sqlite3
from collections.abc import Iterator
from typing import TextIO

from moodwire.posts.files.spreadsheet import CsvWriter
from moodwire.posts.record import encode
from moodwire.stream.monitor.entry import Entry
from moodwire.stream.monitor.queries import Selection, find

_HEADER = (
    *("id", "created_at", "brand", "label", "score", "counted_as", "text"),
    *("lang", "source", "author_id", "edited_at", "model"),
)


def write_json_lines(db: sqlite3.Connection, selection: Selection, stream: TextIO) -> int:
    """The records as they were on `tweets.scored`. Returns the number of posts."""
    posts = 0
    for entry in find(db, selection, newest_first=False):
        stream.write(encode(entry.post).decode() + "\n")
        posts += 1
    return posts


def write_csv(db: sqlite3.Connection, selection: Selection, stream: TextIO) -> int:
    """A row for each selected brand that a post names. Returns the number of posts."""
    writer, posts = CsvWriter(stream, _HEADER), 0
    for entry in find(db, selection, newest_first=False):
        writer.write(_rows(entry, selection))
        posts += 1
    return posts


def _rows(entry: Entry, selection: Selection) -> Iterator[tuple[object, ...]]:
    post = entry.post
    for brand in post.brands:
        category = entry.category(brand)
        if brand.name in selection.brands and category in selection.categories:
            yield (
                *(post.id, post.created_at, brand.name, brand.label, brand.score, category),
                *(post.text, post.lang, post.source, post.author_id, post.edited_at, post.model),
            )
