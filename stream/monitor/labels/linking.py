"""Finds the post that an imported row is about, after a spreadsheet has had its way with it."""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import lru_cache

from moodwire.posts.files.cells import SPREADSHEET_DIGITS, could_round_to, is_made_up, is_rounded
from moodwire.posts.record import Post, Scored
from moodwire.stream.monitor import ledger, namesakes, queries
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.cases import Key, digest, key_of
from moodwire.stream.monitor.words import fold

_CODE_PAGES = ("cp1252", "cp1254")
_MOST_WITH_THE_SAME_WORDS = 1000


class Links:
    """Knows the stored posts and the labelled ones that these rows may be about."""

    def __init__(self, db: sqlite3.Connection, rows: Sequence[Post]) -> None:
        self._db, ids = db, [row.id for row in rows]
        ids += map(namesakes.given_id, set(ids))
        ids += [*namesakes.of(db, "posts", set(ids)), *namesakes.of(db, "cases", set(ids))]
        posts = [entry.post for entry in ledger.load(db, "id", list(set(ids)))]
        posts += [case.post for case in cases.with_ids(db, ids).values()]
        self._by_id = {
            (namesakes.given_id(post.id), saved): key_of(post)
            for post in posts
            for saved in _digests_once_saved(post.text)
        } | {key: key for key in map(key_of, posts)}
        self._has_whole_ids = any(
            len(row.id) > SPREADSHEET_DIGITS and row.id.isdigit() and not is_rounded(row.id)
            for row in rows
        )
        self._labelled: dict[str, list[Scored]] | None = None
        self._alike = lru_cache(maxsize=1024)(self._find_alike)

    def key_for(self, row: Post, cell: str) -> Key | None:
        """`cell` is the row's id as the file has it. None if it is rounded and fits no post."""
        key = key_of(row)
        if is_rounded(cell):
            alike = self._alike(row.text, cell)
            if not alike:
                # One id in a thousand does end in three zeros.
                return self._by_id.get(key, key if row.id == cell and self._has_whole_ids else None)
        elif key in self._by_id:
            return self._by_id[key]
        else:
            alike = self._alike(row.text, None) if is_made_up(row.id) else []
        likeliest = min(
            alike, key=lambda post: (post.text != row.text, is_made_up(post.id)), default=None
        )
        return key_of(likeliest) if likeliest else key

    def _find_alike(self, text: str, rounded_id: str | None) -> list[Scored]:
        """Labelled posts first, so that a second opinion joins the first."""

        def may_be(id_: str) -> bool:
            # A post that was read from the same spreadsheet has an id of ours.
            return not rounded_id or is_made_up(id_) or could_round_to(id_, rounded_id)

        if self._labelled is None:
            self._labelled = {}
            for case in cases.latest(self._db):
                for saved in _digests_once_saved(case.post.text):
                    self._labelled.setdefault(saved, []).append(case.post)
        wanted = digest(text)
        undamaged = " ".join(word for word in text.split() if "?" not in word)
        stored = queries.with_words(self._db, undamaged, may_be, _MOST_WITH_THE_SAME_WORDS)
        labelled = (post for post in self._labelled.get(wanted, ()) if not is_made_up(post.id))
        return [
            *(post for post in labelled if may_be(post.id)),
            *(entry.post for entry in stored if wanted in _digests_once_saved(entry.post.text)),
        ]


def _digests_once_saved(text: str) -> Iterator[str]:
    """Excel's plain CSV has a question mark for an emoji, and one or a bare letter for ş."""
    yield digest(text)
    if not text.isascii():
        for spelling in (text, fold(text).decode()):
            for code_page in _CODE_PAGES:
                yield digest(spelling.encode(code_page, "replace").decode(code_page))
