"""The queries behind the stored posts' brands, which say what names the workers hid."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from moodwire.models.hiding import hide_names
from moodwire.posts.brands import MAX_BRANDS, Brands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import Scored
from moodwire.stream.monitor.database import transaction
from moodwire.stream.monitor.queries import brand_names

# Made when first needed. A store is whole without it, so it needs no new format.
_TABLE = "CREATE TABLE IF NOT EXISTS brands (name TEXT PRIMARY KEY, query TEXT NOT NULL)"


def remember(db: sqlite3.Connection, brands: Brands) -> None:
    """Earlier brands stay, as their posts and labels do."""
    with transaction(db):
        db.execute(_TABLE)
        db.executemany("INSERT OR REPLACE INTO brands VALUES (?, ?)", brands.queries.items())


def recall(db: sqlite3.Connection, posts: Sequence[Scored] = ()) -> Brands:
    """The brands of the store and of these posts. A name stands in for a query never told."""
    has_table = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'brands'").fetchone()
    queries = dict(db.execute("SELECT name, query FROM brands")) if has_table else {}
    of_posts = {brand.name for post in posts for brand in post.brands}
    names = list(dict.fromkeys([*of_posts, *brand_names(db)]))[:MAX_BRANDS]
    return _brands(tuple((name, queries.get(name, f'"{name}"')) for name in sorted(names)))


def as_the_worker_read(db: sqlite3.Connection, posts: Sequence[Scored]) -> list[str]:
    texts, reposts = [post.text for post in posts], [post.repost for post in posts]
    return hide_names(recall(db, posts), texts, reposts) if posts else []


@lru_cache(maxsize=2)
def _brands(queries: tuple[tuple[str, str], ...]) -> Brands:
    usable: dict[str, str] = {}
    for name, query in queries:
        # Not every name is a phrase, and anyone may write to `tweets.scored`.
        with suppress(MoodwireError):
            usable |= Brands({name: query}).queries
    return Brands(usable)
