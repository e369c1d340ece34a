"""Bluesky's JSON, as versions 1 and 2 of Jetstream send it."""

from datetime import UTC, datetime, timedelta

from moodwire.posts.record import Deletion, Post
from moodwire.posts.wire.fields import Message, checked, checked_post, expecting, iso_time, language

SOURCE = "bluesky"
COLLECTION = "app.bsky.feed.post"

_SHAPE = "a Jetstream event"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def recognises(message: Message) -> bool:
    return ("did" in message and "kind" in message) or message.get("$type") in ("message", "error")


def read(message: Message) -> list[Post | Deletion]:
    """The post or deletion in an event. Likes, follows and account events give nothing."""
    with expecting(_SHAPE):
        event = message.get("payload", message)
        commit = event.get("commit") or event
        if commit.get("collection") != COLLECTION:
            return []
        uri = f"at://{event['did']}/{COLLECTION}/{commit['rkey']}"
        seen_at = _seen_at(event)
        if commit["operation"] == "delete":
            return [checked(Deletion, id=uri, source=SOURCE, deleted_at=seen_at)]
        record = commit["record"]
        # The author's app sets `createdAt`, so it can lie in the future.
        times = filter(None, [iso_time(record.get("createdAt")), seen_at])
        tags = record.get("langs") or []
        post = checked_post(
            record["text"],
            id=uri,
            created_at=min(times, default=None),
            source=SOURCE,
            # Several tags are the languages that the author speaks, not that of this post.
            lang=language(tags[0]) if len(set(map(language, tags))) == 1 else None,
            author_id=event["did"],
            edited_at=seen_at if commit["operation"] == "update" else None,
        )
        return [post]


def cursor(message: Message) -> int | None:
    """Where to resume after this event, in Unix microseconds, which any Jetstream host takes."""
    with expecting(_SHAPE):
        seen_at = _seen_at(message.get("payload", message))
        return (seen_at - _EPOCH) // _MICROSECOND if seen_at else None


def error(message: Message) -> str | None:
    """The reason that version 2 gives before it closes, such as `ConsumerTooSlow`."""
    return str(message.get("error")) if message.get("$type") == "error" else None


def _seen_at(event: Message) -> datetime | None:
    if "time_us" in event:
        return _EPOCH + int(event["time_us"]) * _MICROSECOND
    return iso_time(event.get("time"))
