"""A post as the store keeps it: placed in time, and sorted into a category for each brand."""

from functools import lru_cache
from hashlib import blake2b
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from moodwire.posts.record import BrandSentiment, Scored, decode_scored
from moodwire.stream.monitor.counts import Category

# A key is a post's second, then a serial number. So the posts, and each word's list in the search
# index, lie in order of time, and any period is one range of keys.
SERIAL_BITS = 30
COLUMNS = "key, stored, timed, wording, copy, slot, record"
TABLES = "posts CROSS JOIN records USING (slot)"
FILE_SOURCE = "file"

# Before 1990, a time is some program's zero.
_EARLIEST = 631_152_000
_CLOCK_SKEW_SECONDS = 300


class Entry(Struct, gc=False):
    """`timed` is false if `time` says only when a file was read, and so must raise no alert.

    `arrived` is when Kafka got the post. It is known only until the post is stored.
    """

    post: Scored
    time: int
    timed: bool
    serial: int = 0
    stored: int = 0
    wording: int | None = None
    copy: bool = False
    slot: int = 0
    arrived: int = 0

    @property
    def key(self) -> int:
        return self.time << SERIAL_BITS | self.serial

    def category(self, brand: BrandSentiment) -> Category:
        return "repost" if self.post.repost else "copy" if self.copy else brand.label or "skipped"

    def row(self) -> tuple[object, ...]:
        """For the table `posts`. sqlite3 binds an int several times faster than a bool."""
        timed, copy = int(self.timed), int(self.copy)
        return self.key, self.post.id, self.stored, timed, self.wording, copy, self.slot


def from_row(row: tuple[Any, ...]) -> Entry:
    key, stored, timed, wording, copy, slot, record = row
    time, serial = divmod(key, 1 << SERIAL_BITS)
    return Entry(
        decode_scored(record), time, bool(timed), serial, stored, wording, bool(copy), slot
    )


def place(post: Scored, arrived: float) -> Entry:
    """Put a post at its own time, or at its arrival if it has none that can be true."""
    if post.created_at:
        time = post.created_at.timestamp()
        if _EARLIEST <= time <= arrived + _CLOCK_SKEW_SECONDS:
            return Entry(post, int(time), timed=True, arrived=int(arrived))
    return Entry(post, int(arrived), timed=post.source != FILE_SOURCE, arrived=int(arrived))


def merge(kept: Entry, new: Entry) -> Entry:
    """The latest version of a post at its earliest time, whichever of the two came first."""
    post = new.post if version(new.post) > version(kept.post) else kept.post
    if version(new.post) == version(kept.post):
        # A replay with more brands adds those, and changes no label.
        names = {brand.name for brand in post.brands}
        if more := [brand for brand in new.post.brands if brand.name not in names]:
            post = replace(post, text=post.text or new.post.text, brands=post.brands + more)
    first = new if new.time < kept.time else kept
    return replace(kept, post=post, time=first.time, timed=first.timed)


@lru_cache(maxsize=1 << 14)
def facet(brand: str, category: Category) -> str:
    """The search term that all of a brand's posts in one category have."""
    return blake2b(f"{category} {brand}".encode(), digest_size=6).hexdigest()


def version(post: Scored) -> tuple[bool, object]:
    return post.edited_at is not None, post.edited_at
