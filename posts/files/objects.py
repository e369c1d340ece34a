"""Sorts JSON values into flat rows and messages for a platform's reader."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from moodwire.posts.files.columns import find_columns
from moodwire.posts.files.rows import BadRow, Chunk, Objects, Record, Row
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import BadPostError, Post
from moodwire.posts.wire import bluesky, mastodon, x

# Keys under which exports and APIs put their list of posts.
LIST_KEYS = (
    "posts",
    "tweets",
    "statuses",
    "results",
    "items",
    "records",
    "rows",
    "messages",
    "reviews",
)
_PLATFORMS = (x, bluesky, mastodon)


def sort_values(lines: Sequence[int], values: list[Any], options: ReadSettings) -> Chunk:
    if keys := _flat_keys(values, options):
        return Chunk(Objects(keys, lines, values))
    chunk, flat_lines, flat = Chunk(), list[int](), list[Record]()
    for line, value in zip(lines, values, strict=True):
        for record in _unwrapped(value):
            if not isinstance(record, dict):
                chunk.bad.append(BadRow(line, "not a JSON object"))
            elif options.text_column in record or not _read_platform(chunk, line, record):
                flat_lines.append(line)
                flat.append(record)
    chunk.table = Objects(set().union(*flat), flat_lines, flat)
    return chunk


def _flat_keys(values: list[Any], options: ReadSettings) -> set[str] | None:
    """The keys in use, if these are all flat rows with a text: the usual case, checked in bulk."""
    if set(map(type, values)) != {dict}:
        return None
    keys: set[str] = set().union(*values)
    names = find_columns(keys, options).get("text")
    if not names or any(platform.recognises(dict.fromkeys(keys)) for platform in _PLATFORMS):
        return None
    return keys if set(map(type, map(dict.get, values, repeat(names[0])))) == {str} else None


def _unwrapped(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value or [None]
    if isinstance(value, dict) and "text" not in value and not x.recognises(value):
        for key in (*LIST_KEYS, "data"):
            if isinstance(inner := value.get(key), list):
                return inner
    if isinstance(value, dict) and _is_data_frame(value):
        indexes = next(iter(value.values()))
        return [{name: column[index] for name, column in value.items()} for index in indexes]
    return [value]


def _is_data_frame(value: Record) -> bool:
    """What pandas writes by default: an object for each column, keyed by row number."""
    first = next(iter(value.values()), None)
    if not (isinstance(first, dict) and first and all(map(str.isdecimal, first))):
        return False
    return all(isinstance(each, dict) and each.keys() == first.keys() for each in value.values())


def _read_platform(chunk: Chunk, line: int, message: Record) -> bool:
    platform = next((each for each in _PLATFORMS if each.recognises(message)), None)
    if platform is None:
        return False
    try:
        parts = (x.tweets(message) if platform is x else None) or [message]
    except BadPostError:
        parts = [message]
    for part in parts:
        try:
            items = platform.read(part)
        except BadPostError as error:
            chunk.bad.append(BadRow(line, str(error)))
            continue
        for item in items:
            if isinstance(item, Post):
                chunk.rows.append(Row(item, None, line, part))
            else:
                chunk.deletions.append(item)
    return True
