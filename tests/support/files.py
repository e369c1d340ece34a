"""Writing a file, and reading it back both ways."""

import json
from pathlib import Path

from moodwire.posts.files.reader import BadRow, read_batches, read_rows
from moodwire.posts.files.settings import ReadSettings


def save(name, content):
    path = Path(name)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read(path, **options):
    """The good rows and the bad ones, which the batch reader must agree on."""
    everything = list(read_rows(path, ReadSettings(**options)))
    rows = [row for row in everything if not isinstance(row, BadRow)]
    bad = [row for row in everything if isinstance(row, BadRow)]
    if rows or not bad:
        batches = list(read_batches(path, ReadSettings(**options)))
        assert [post for batch in batches for post in batch.posts] == [row.post for row in rows]
        assert [row for batch in batches for row in batch.bad] == bad
    return rows, bad


def posts(name, content, **options):
    rows, bad = read(save(name, content), **options)
    assert bad == []
    return [row.post for row in rows]


def texts(name, content, **options):
    return [post.text for post in posts(name, content, **options)]
