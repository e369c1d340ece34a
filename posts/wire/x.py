"""X's JSON: API v2 lines and pages, twarc2's output, API v1.1 and an account's archive.

X is renaming `tweet` to `post` in its field names, so both are read.
"""

from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from moodwire.posts.record import Deletion, Post, with_zone
from moodwire.posts.wire.fields import Message, checked, checked_post, expecting, iso_time, language

SOURCE = "x"
# What to ask the API for, so that `read` finds whole texts.
TWEET_FIELDS = ["created_at", "lang", "author_id", "note_tweet", "referenced_tweets"]
EXPANSIONS = ["referenced_tweets.id"]

_SHAPE = "a post from X"
_TWEET_KEYS = frozenset(
    {"__twarc", "id_str", "public_metrics", "note_tweet", "note_post", "retweeted_status"}
    | {"edit_history_tweet_ids", "edit_history_post_ids", "referenced_tweets", "referenced_posts"}
    | {"extended_tweet"}
)
_PAGE_KEYS = frozenset({"data", "includes", "errors", "meta", "matching_rules", "__twarc"})
_V1_NOTICES = frozenset(
    {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"}
)
_ID_EPOCH = datetime(2010, 11, 4, 1, 42, 54, 657_000, UTC)
_EDIT_WINDOW = timedelta(days=1)


def is_source(source: str | None) -> bool:
    """Files give it under its old name too."""
    return (source or "").lower() in (SOURCE, "twitter")


def recognises(message: Message) -> bool:
    if "text" in message or "full_text" in message:
        return not _TWEET_KEYS.isdisjoint(message)
    if len(message) == 1 and isinstance(next(iter(message.values())), dict):
        (key,) = message
        if key == "tweet" or key in _V1_NOTICES:
            return True
    if not message or not _PAGE_KEYS.issuperset(message):
        return False
    data = message.get("data")
    first = data[0] if isinstance(data, list) and data else data
    return not first or (isinstance(first, dict) and "text" in first and _is_id(first.get("id")))


def read(message: Message) -> list[Post | Deletion]:
    """The posts in a stream line, a page, a bare tweet or an archive entry."""
    with expecting(_SHAPE):
        if "delete" in message:
            return [_deletion(message["delete"])]
        return [_post(tweet) for tweet in tweets(message)]


def tweets(message: Message) -> list[Message]:
    """Each tweet of a message, complete in itself, so that `read` can take them one by one."""
    with expecting(_SHAPE):
        if "id" in message or "id_str" in message:
            return [message]
        data = message.get("data") or message.get("tweet") or []
        includes = message.get("includes") or {}
        included = {tweet.get("id"): tweet for tweet in _renamed(includes, "{}s") or []}
        return [_expand(tweet, included) for tweet in (data if isinstance(data, list) else [data])]


def _expand(tweet: Message, included: dict[str, Message]) -> Message:
    references = _renamed(tweet, "referenced_{}s") or []
    expanded = [included.get(reference.get("id"), {}) | reference for reference in references]
    # The id key makes `read` refuse a tweet without one, instead of taking it for a notice.
    return {"id": None, **tweet, "referenced_tweets": expanded}


def _post(tweet: Message) -> Post:
    own_id = _id(tweet)
    first_id = str((_edit_history(tweet) or [own_id])[0])
    created_at, edited_at = _time(tweet.get("created_at")), None
    if first_id != own_id:
        edited_at = created_at or _time_of_id(own_id)
        first_posted = _time_of_id(first_id)
        if created_at and abs(created_at - first_posted) < _EDIT_WINDOW:
            created_at = first_posted
    original = _retweeted(tweet)
    text = _text(original or {}) or _text(tweet)
    if text is None:
        raise KeyError("text")
    author = tweet.get("user") or tweet.get("author")
    author_id = tweet.get("author_id") or (
        author.get("id_str") or author.get("id") if isinstance(author, dict) else None
    )
    return checked_post(
        # X escapes only these three; `html.unescape` would also rewrite a typed "&copy".
        text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"),
        id=first_id,
        created_at=created_at,
        source=SOURCE,
        lang=language((original or {}).get("lang") or tweet.get("lang")),
        author_id=str(author_id) if author_id else None,
        repost=original is not None or text.startswith("RT @"),
        edited_at=edited_at,
    )


def _deletion(notice: Message) -> Deletion:
    milliseconds = notice.get("timestamp_ms")
    time = datetime.fromtimestamp(int(milliseconds) / 1000, UTC) if milliseconds else None
    return checked(Deletion, id=_id(notice["status"]), source=SOURCE, deleted_at=time)


def _id(tweet: Message) -> str:
    value = tweet.get("id_str") or tweet.get("id")
    if not isinstance(value, str | int):
        raise KeyError("id")
    return str(value)


def _is_id(value: object) -> bool:
    return isinstance(value, str) and value.isdecimal()


def _text(tweet: Message) -> str | None:
    text: str | None = (
        (_renamed(tweet, "note_{}") or {}).get("text")
        or (tweet.get("extended_tweet") or {}).get("full_text")
        or tweet.get("full_text", tweet.get("text"))
    )
    return text


def _retweeted(tweet: Message) -> Message | None:
    references = _renamed(tweet, "referenced_{}s") or []
    retweeted = (reference for reference in references if reference.get("type") == "retweeted")
    original: Message | None = next(retweeted, tweet.get("retweeted_status"))
    return original


def _edit_history(tweet: Message) -> Any:
    """The ids of a post's versions, oldest first."""
    archived_edit = (tweet.get("edit_info") or {}).get("edit") or {}
    return (
        _renamed(tweet, "edit_history_{}_ids")
        or (tweet.get("edit_history") or {}).get("edit_tweet_ids")
        or ([archived_edit["initialTweetId"]] if "initialTweetId" in archived_edit else None)
    )


def _renamed(fields: Message, name: str) -> Any:
    return fields.get(name.format("tweet")) or fields.get(name.format("post"))


def _time(value: Any) -> datetime | None:
    try:
        # API v1.1 and the archive write "Wed Oct 19 20:07:25 +0000 2022".
        return iso_time(value) or with_zone(parsedate_to_datetime(value))
    except (AttributeError, ValueError):
        return None


def _time_of_id(post_id: str) -> datetime:
    """The upper bits of an id count milliseconds."""
    time = _ID_EPOCH + timedelta(milliseconds=int(post_id) >> 22 if _is_id(post_id) else 0)
    return time.replace(microsecond=0)
