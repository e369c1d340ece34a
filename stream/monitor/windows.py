"""The records of `brands.windows`, for the minutes that changed since they were last sent."""

import sqlite3
from collections import defaultdict

import msgspec

from moodwire.posts.record import BrandSentiment
from moodwire.stream.monitor.counts import total
from moodwire.stream.monitor.database import MINUTE, among, transaction
from moodwire.stream.monitor.entry import SERIAL_BITS, TABLES
from moodwire.stream.monitor.queries import series
from moodwire.stream.monitor.records import Window, utc

_CHANGES_AT_ONCE = 2000


class _Authorship(msgspec.Struct, gc=False):
    """The little of a stored record that its window needs; the text is most of the rest."""

    source: str | None
    author_id: str | None
    repost: bool
    brands: list[BrandSentiment]


_decode_authorship = msgspec.json.Decoder(_Authorship).decode


def unsent(db: sqlite3.Connection) -> list[Window]:
    """Some changed minutes, with all their brands: one brand's post moves every share of voice."""
    changed = defaultdict(list)
    for start, brand in db.execute(
        "SELECT start, brand FROM unsent_windows WHERE start IN "
        "(SELECT start FROM unsent_windows LIMIT ?)",
        (_CHANGES_AT_ONCE,),
    ):
        changed[start].append(brand)
    return [window for start, brands in changed.items() for window in _minute(db, start, brands)]


def mark_sent(db: sqlite3.Connection, windows: list[Window]) -> None:
    starts = {int(window.start.timestamp()) for window in windows}
    with transaction(db):
        among(db, "DELETE FROM unsent_windows WHERE start IN ({})", list(starts))


def key_of(window: Window) -> bytes:
    return f"{window.brand}/{window.start:%Y-%m-%dT%H:%M:%SZ}".encode()


def _minute(db: sqlite3.Connection, start: int, changed_brands: list[str]) -> list[Window]:
    # A brand whose last post was deleted gets a window of zeros.
    authors: dict[str, set[object]] = defaultdict(set, {name: set() for name in changed_brands})
    for record, copy in db.execute(
        f"SELECT record, copy FROM {TABLES} WHERE key >= ? AND key < ?",
        (start << SERIAL_BITS, start + MINUTE << SERIAL_BITS),
    ):
        post = _decode_authorship(record)
        for brand in post.brands:
            people = authors[brand.name]
            if post.author_id and not post.repost and not copy:
                people.add((post.source, post.author_id))
    by_brand = {name: series(db, name, start, start + MINUTE, MINUTE)[0] for name in authors}
    all_brands, begins, ends = total(by_brand.values()), utc(start), utc(start + MINUTE)
    return [
        Window(
            name,
            begins,
            ends,
            counts.volume,
            **counts._asdict(),
            net_sentiment=counts.net_sentiment,
            net_sentiment_low=counts.interval[0],
            net_sentiment_high=counts.interval[1],
            share_of_voice=counts.share_of_voice(all_brands),
            unique_authors=len(authors[name]),
        )
        for name, counts in by_brand.items()
    ]
