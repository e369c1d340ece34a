"""What the platforms' readers share."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from moodwire.posts.record import MAX_TEXT_CHARACTERS, BadPostError, Deletion, Post

Message = dict[str, Any]
Record = TypeVar("Record", Post, Deletion)

# ISO 639's "no language" codes, and X's own for posts of only mentions, tags or media.
_PLACEHOLDERS = {"und", "zxx", "mul", "mis", "art", "qam", "qct", "qht", "qme", "qst"}
_RETIRED_CODES = {"iw": "he", "in": "id", "ji": "yi"}
_SHAPE_ERRORS = (
    *(ArithmeticError, AttributeError, IndexError, OSError, RecursionError, TypeError, ValueError),
    msgspec.ValidationError,
)


def language(tag: object) -> str | None:
    """The bare, current code of a tag such as `en-GB`, or None if it names no language."""
    if not isinstance(tag, str):
        return None
    code = tag.strip().lower().replace("_", "-").partition("-")[0]
    if code in _PLACEHOLDERS or not (code.isascii() and code.isalpha() and len(code) in (2, 3)):
        return None
    return _RETIRED_CODES.get(code, code)


def iso_time(value: Any) -> datetime | None:
    """An ISO 8601 time in UTC. An unreadable time is None: it should not cost us the post."""
    try:
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def checked_text(text: str) -> str:
    """The text within its limit, without the half emoji that cutting a post can leave."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise BadPostError(f"the text is longer than {MAX_TEXT_CHARACTERS:,} characters")
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def checked_post(text: str, **fields: object) -> Post:
    """A post that the worker is sure to accept."""
    return checked(Post, text=checked_text(text), **fields)


def checked(kind: type[Record], **fields: object) -> Record:
    """A record that has been through JSON once, so that it will again."""
    return msgspec.json.decode(msgspec.json.encode(fields), type=kind)


@contextmanager
def expecting(shape: str) -> Iterator[None]:
    """Turn whatever a message of the wrong shape trips over into `BadPostError`."""
    try:
        yield
    except KeyError as error:
        raise BadPostError(f"not {shape}: it has no {error}") from None
    except _SHAPE_ERRORS as error:
        raise BadPostError(f"not {shape}: {error}") from None
