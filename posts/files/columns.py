"""Which column holds what: by flag, or else by its usual names."""

import re
from collections.abc import Iterable
from functools import lru_cache

from moodwire.posts.files.settings import ReadSettings

SURE_TEXT_NAMES = ("fulltext", "text")
STAR_NAMES = ("stars", "starrating", "rating", "sterren")
# Best first, and spelled as `plain_name` gives them.
_USUAL_NAMES = {
    "text": (
        *SURE_TEXT_NAMES,
        *("tweettext", "posttext", "tweetcontent", "rawcontent", "sentimenttext", "reviewtext"),
        *("tweet", "content", "message", "body", "post", "comment", "review", "sentence"),
        *("tekst", "bericht", "texte", "texto", "metin"),
    ),
    "id": ("idstr", "tweetid", "postid", "statusid", "id", "messageid", "reviewid", "textid"),
    "date": (
        *("createdat", "created", "tweetcreated", "tweetcreatedat", "createddate", "postedat"),
        *("publishedat", "published", "datetime", "timestamp", "date", "postdate", "tweetdate"),
        *("datum", "fecha", "tarih", "time"),
    ),
    "lang": ("lang", "language", "languagecode", "tweetlanguage", "taal", "sprache", "langue"),
    "label": (
        *("label", "sentiment", "sentimentlabel", "airlinesentiment", "polarity", "class"),
        *STAR_NAMES,
    ),
    "clock": ("time", "tijd"),
    "author": ("authorid", "userid"),
    "source": ("source",),
    "repost": ("repost", "isretweet"),
    "edited": ("editedat",),
    "format": ("format",),
}
_PUNCTUATION = re.compile(r"[\W_]+")


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    return _PUNCTUATION.sub("", name).casefold()


def flagged_columns(options: ReadSettings) -> dict[str, str]:
    flags = {
        "text": options.text_column,
        "id": options.id_column,
        "date": options.date_column,
        "lang": options.lang_column,
        "label": options.label_column,
    }
    return {role: name for role, name in flags.items() if name}


def find_columns(names: Iterable[str], options: ReadSettings) -> dict[str, list[str]]:
    """For each role that some column has, the columns that may have it, best first."""
    by_plain_name: dict[str, list[str]] = {}
    for name in sorted(names):
        by_plain_name.setdefault(plain_name(name), []).append(name)
    flagged = flagged_columns(options)
    taken = {plain_name(name) for name in flagged.values()}
    found = {}
    for role, usual in _USUAL_NAMES.items():
        if role in flagged:
            alike = by_plain_name.get(plain_name(flagged[role]), [])
            columns = [name for name in alike if name == flagged[role]] or alike
        else:
            wanted = (name for name in usual if name in by_plain_name and name not in taken)
            columns = [column for name in wanted for column in by_plain_name[name]]
        if columns:
            found[role] = columns
    return found


def listed(names: Iterable[object]) -> str:
    """Names or values from a file, short and escaped enough for a message."""
    shown = [repr(str(name)[:40]) for name in names]
    return ", ".join(shown[:12]) + (", ..." if len(shown) > 12 else "")
