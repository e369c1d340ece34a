"""Mastodon's JSON: a status, or a streaming event that carries one.

A post's id is its `uri`, which is the same on every server. A delete event names only the
server's own id, so whoever follows a stream keeps `local_id` of each post to look it up by.
"""

import json
import warnings

from moodwire.posts.record import MAX_TEXT_CHARACTERS, BadPostError, Deletion, Post
from moodwire.posts.wire.fields import Message, checked, checked_post, expecting, iso_time, language

SOURCE = "mastodon"

_SHAPE = "a Mastodon status"
_MAX_HTML_CHARACTERS = 2 * MAX_TEXT_CHARACTERS
_BLOCKS = {"p", "div", "li", "ul", "ol", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}


def recognises(message: Message) -> bool:
    return {"content", "account", "uri"} <= message.keys() or {"event", "payload"} <= message.keys()


def read(message: Message) -> list[Post | Deletion]:
    """Read a status, or `{"event": ..., "payload": ...}`. A deletion has the server's own id."""
    with expecting(_SHAPE):
        if message.get("event") == "delete":
            return [checked(Deletion, id=str(message["payload"]), source=SOURCE)]
        status = _status(message)
        return [] if status is None else [_post(status)]


def local_id(message: Message) -> str | None:
    """The id by which this server's delete event will name the post in this message."""
    with expecting(_SHAPE):
        status = _status(message)
        return None if status is None else str(status["id"])


def _status(message: Message) -> Message | None:
    if "event" not in message:
        return message
    if message["event"] not in ("update", "status.update"):
        return None
    payload = message["payload"]
    status: Message = json.loads(payload) if isinstance(payload, str) else payload
    return status


def _post(status: Message) -> Post:
    original = status.get("reblog") or status
    account = status.get("account") or {}
    parts = [original.get("spoiler_text"), _plain_text(original["content"])]
    return checked_post(
        "\n\n".join(filter(None, parts)),
        id=status["uri"],
        created_at=iso_time(status.get("created_at")),
        source=SOURCE,
        lang=language(original.get("language")),
        author_id=account.get("uri") or account.get("url") or account.get("id"),
        repost=original is not status,
        edited_at=iso_time(status.get("edited_at")),
    )


def _plain_text(html: str) -> str:
    from bs4 import BeautifulSoup, UnusualUsageWarning

    if len(html) > _MAX_HTML_CHARACTERS:
        raise BadPostError(f"the HTML is longer than {_MAX_HTML_CHARACTERS:,} characters")
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(html, "html.parser")
    # Links and hashtags are split over spans, so only line and block tags may part the words.
    pieces = []
    for node in page.descendants:
        name = getattr(node, "name", None)
        if name is None:
            after_block = getattr(node.previous_sibling, "name", None) in _BLOCKS
            pieces.append("\n" * after_block + node.get_text())
        elif name == "br" or name in _BLOCKS:
            pieces.append("\n\n" if name == "p" else "\n")
    return "".join(pieces).strip()
