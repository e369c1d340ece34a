"""A selection of stored posts, oldest first, in the formats of `moodwire score`."""

import sqlite3
from itertools import islice

from moodwire.posts.files.output import Output
from moodwire.stream.monitor.queries import Selection, find

_POSTS_AT_ONCE = 2000


def write_posts(db: sqlite3.Connection, selection: Selection, output: Output) -> int:
    """Returns how many there were."""
    entries, written = find(db, selection, newest_first=False), 0
    while posts := [entry.post for entry in islice(entries, _POSTS_AT_ONCE)]:
        output.write(posts)
        written += len(posts)
    return written
