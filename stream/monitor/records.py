"""The records of `brands.windows` and `brands.alerts`. Their JSON is a public, versioned format."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from moodwire.posts.record import RECORD_FORMAT

AlertKind = Literal["negative_share", "volume"]


class Window(Struct, gc=False):
    """One minute of one brand, by the posts' own times. A later record replaces an earlier one."""

    brand: str
    start: datetime
    end: datetime
    volume: int
    negative: int
    neutral: int
    positive: int
    skipped: int
    reposts: int
    copies: int
    net_sentiment: float | None
    net_sentiment_low: float | None
    net_sentiment_high: float | None
    share_of_voice: float | None
    unique_authors: int
    format: int = RECORD_FORMAT


class Term(Struct):
    """A word, the posts in a sample that hold it, and how many were expected to."""

    term: str
    posts: int
    expected: float


class Example(Struct):
    id: str
    text: str


class Alert(Struct):
    """The start of an incident. `observed` and `expected` are shares or posts, as `kind` says."""

    id: str
    brand: str
    kind: AlertKind
    start: datetime
    end: datetime
    raised_at: datetime
    observed: float
    expected: float
    summary: str
    terms: list[Term]
    examples: list[Example]
    format: int = RECORD_FORMAT


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
