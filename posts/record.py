"""The records on the topics. Their JSON is a public, versioned format."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Literal, cast

import msgspec
from msgspec import Meta, Struct

from moodwire.posts.errors import MoodwireError

RECORD_FORMAT = 1
# Four times X's longest post.
MAX_TEXT_CHARACTERS = 100_000
MAX_FIELD_CHARACTERS = 1_000

Label = Literal["negative", "neutral", "positive"]
LABELS: tuple[Label, ...] = ("negative", "neutral", "positive")
SkipReason = Literal["unsupported_language", "no_text"]

Identifier = Annotated[str, Meta(min_length=1, max_length=MAX_FIELD_CHARACTERS)]
ShortText = Annotated[str, Meta(max_length=MAX_FIELD_CHARACTERS)]


class Post(Struct, gc=False):
    """A record of `tweets.raw`. An edit keeps the id of the first version."""

    id: Identifier
    text: Annotated[str, Meta(max_length=MAX_TEXT_CHARACTERS)]
    created_at: Annotated[datetime, Meta(tz=True)] | None = None
    source: ShortText | None = None
    lang: ShortText | None = None
    author_id: ShortText | None = None
    repost: bool = False
    edited_at: Annotated[datetime, Meta(tz=True)] | None = None
    format: int = RECORD_FORMAT


class Probabilities(Struct, gc=False):
    negative: float
    neutral: float
    positive: float


class BrandSentiment(Struct, gc=False):
    name: str
    label: Label | None
    score: float | None


class Scored(Post, kw_only=True, gc=False):
    """A record of `tweets.scored`. A skipped post has no label, score or probabilities."""

    label: Label | None
    score: float | None
    probabilities: Probabilities | None
    brands: list[BrandSentiment]
    model: str
    skipped: SkipReason | None = None


class Deletion(Struct):
    """A record of `tweets.deleted`: the platform has withdrawn this post."""

    id: Identifier
    source: ShortText | None = None
    deleted_at: Annotated[datetime, Meta(tz=True)] | None = None
    format: int = RECORD_FORMAT


class DeadLetter(Struct):
    """A record of `tweets.dead`. `value` is the refused record, as base64 in JSON."""

    reason: str
    topic: str
    partition: int
    offset: int
    value: bytes | None
    format: int = RECORD_FORMAT


class BadPostError(MoodwireError):
    """The bytes are not a post."""


class _LoosePost(Post, gc=False):
    """What other producers also send: numeric ids, times without a zone, a null `repost`."""

    id: Identifier | int  # type: ignore[assignment]
    created_at: datetime | None = None
    author_id: ShortText | int | None = None  # type: ignore[assignment]
    repost: bool | None = False  # type: ignore[assignment]
    edited_at: datetime | None = None


encode = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines
decode_scored = msgspec.json.Decoder(Scored).decode
_decode_exact = msgspec.json.Decoder(Post).decode
_decode_loose = msgspec.json.Decoder(_LoosePost).decode


def decode_post(value: bytes | None) -> Post:
    """Read a record of `tweets.raw`, or raise `BadPostError` with the reason."""
    if value is None:
        raise BadPostError("the record has no value")
    try:
        try:
            post = _decode_exact(value)
        except msgspec.ValidationError:
            post = _tighten(_decode_loose(value))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadPostError(str(error)) from None
    if post.format > RECORD_FORMAT:
        raise BadPostError(
            f"record format {post.format} is newer than {RECORD_FORMAT}; upgrade Moodwire"
        )
    return post


def decode_posts(values: Sequence[bytes | None]) -> list[Post]:
    """As `decode_post` on each, and quicker."""
    with suppress(ValueError, TypeError, RecursionError):
        posts = list(map(_decode_exact, cast(Sequence[bytes], values)))
        if max([post.format for post in posts]) <= RECORD_FORMAT:
            return posts
    return list(map(decode_post, values))


def with_zone(time: datetime | None) -> datetime | None:
    """A time without a zone is UTC."""
    return time.replace(tzinfo=UTC) if time and not time.tzinfo else time


def _tighten(post: _LoosePost) -> Post:
    return Post(
        id=str(post.id),
        text=post.text,
        created_at=with_zone(post.created_at),
        source=post.source,
        lang=post.lang,
        author_id=None if post.author_id is None else str(post.author_id),
        repost=bool(post.repost),
        edited_at=with_zone(post.edited_at),
        format=post.format,
    )
