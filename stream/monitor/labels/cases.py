"""Labelled posts and their votes. They are kept apart from the posts, and so outlive retention.

A case is an id together with its words: files reuse ids, and an edit may turn a post around.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from moodwire.posts.files.cells import is_made_up, is_rounded
from moodwire.posts.record import BrandSentiment, Label, Post, Scored, decode_scored, encode
from moodwire.stream.monitor import namesakes
from moodwire.stream.monitor.database import among, blank
from moodwire.stream.monitor.entry import Entry, version
from moodwire.stream.monitor.words import fold

# The id that a post came with, and the digest of its words.
Key = tuple[str, str]

# What a vote is `towards` when it is not about one brand among several.
WHOLE_POST = ""
_SCORES: dict[Label, float] = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}
_SELECT = "SELECT slot, set_aside, record FROM cases CROSS JOIN case_records USING (slot)"


class Vote(NamedTuple):
    """`firm` is true if it was cast on a tie, which is then not sent back to this labeller."""

    towards: str
    labeller: str
    label: Label
    time: int
    firm: bool


class Case(Struct, gc=False):
    """`post` is as the model scored it, whatever the votes say."""

    slot: int
    set_aside: bool
    post: Scored
    votes: list[Vote] = []

    def votes_on(self, towards: str = WHOLE_POST) -> list[Vote]:
        return [vote for vote in self.votes if vote.towards == towards]

    def verdict(self, towards: str = WHOLE_POST) -> Label | None:
        return winner(Counter(vote.label for vote in self.votes_on(towards)))

    def is_tied(self, towards: str = WHOLE_POST) -> bool:
        return bool(self.votes_on(towards)) and not self.verdict(towards)

    def label_by(self, labeller: str, towards: str = WHOLE_POST) -> Label | None:
        return next((v.label for v in self.votes_on(towards) if v.labeller == labeller), None)

    def verdict_for(self, brand: str) -> Label | None:
        # One label cannot speak for brands that the post treats differently.
        alike = len({each.label for each in self.post.brands}) == 1
        return self.verdict(brand) or (self.verdict() if alike else None)

    def correct(self, stored: Scored) -> Scored:
        """The stored post with the verdicts' labels, and the model's where there is none."""
        post, whole = self.post, self.verdict()
        brands = [
            BrandSentiment(brand.name, label, _SCORES[label])
            if (label := self.verdict_for(brand.name))
            else brand
            for brand in post.brands
        ]
        if whole:
            return replace(stored, label=whole, score=_SCORES[whole], skipped=None, brands=brands)
        return replace(
            stored, label=post.label, score=post.score, skipped=post.skipped, brands=brands
        )


def winner(votes: Counter[Label]) -> Label | None:
    """The consensus rule: the label with more votes than any other. A tie has none."""
    leaders = [label for label, count in votes.items() if count == max(votes.values())]
    return leaders[0] if len(leaders) == 1 else None


def digest(text: str) -> str:
    """The same for texts that differ only as a trip through a spreadsheet may make them."""
    return blake2b(b" ".join(fold(text).split()), digest_size=8).hexdigest()


def key_of(post: Post) -> Key:
    return namesakes.given_id(post.id), digest(post.text)


def with_ids(db: sqlite3.Connection, ids: Sequence[str]) -> dict[Key, Case]:
    return {key_of(case.post): case for case in _of_ids(db, ids)}


def latest(db: sqlite3.Connection, most: int = -1, condition: str = "true") -> list[Case]:
    """Newest first."""
    sql = f"{_SELECT} WHERE {condition} ORDER BY slot DESC LIMIT ?"
    return _with_votes(db, db.execute(sql, (most,)).fetchall())


def open_case(db: sqlite3.Connection, post: Scored, set_aside: bool) -> Case:
    case = Case(_append(db, post), set_aside, post)
    db.execute("INSERT INTO cases VALUES (?, ?, ?, ?)", (case.slot, *key_of(post), set_aside))
    return case


def erase(db: sqlite3.Connection, cases: Iterable[Case]) -> None:
    slots = [case.slot for case in cases]
    among(db, "DELETE FROM cases WHERE slot IN ({})", slots)
    blank(db, "case_records", slots)


def forget(db: sqlite3.Connection, ids: Sequence[str], posts: Sequence[Scored]) -> list[str]:
    """Obey a platform's deletes, and return the ids that had labels. `posts` had these ids."""
    deleted = set(ids)
    named = [
        (case, names)
        for case in _of_ids(db, [*ids, *namesakes.of(db, "cases", ids)])
        if (names := deleted & namesakes.spellings(case.post.id, digest(case.post.text)))
    ]
    # A label whose row had no usable id, and that has met no post, is known only by its words.
    rows = among(db, f"{_SELECT} WHERE digest IN ({{}})", [digest(post.text) for post in posts])
    unmet = (case for case in _with_votes(db, rows) if not case.post.model)
    strays = [case for case in unmet if is_made_up(case.post.id) or is_rounded(case.post.id)]
    erase(db, [*(case for case, _ in named), *strays])
    return [name for _, names in named for name in names]


def follow(db: sqlite3.Connection, entries: Sequence[Entry]) -> bool:
    """Give arriving posts the labels that they already have. Says whether text was erased."""
    found = with_ids(db, [entry.post.id for entry in entries])
    if not found:
        return False
    arriving = {entry.post.id: entry for entry in entries}
    for key, case in found.items():
        for id_ in namesakes.spellings(*key) & arriving.keys():
            post = arriving[id_].post
            if key == key_of(post):
                _meet(db, case, post)
                arriving[id_].post = case.correct(post)
            elif id_ == case.post.id and _rewords(post, case.post):
                erase(db, [case])
                break
    return True


def _of_ids(db: sqlite3.Connection, ids: Sequence[str]) -> list[Case]:
    either = list({*ids, *map(namesakes.given_id, ids)})
    return _with_votes(db, among(db, f"{_SELECT} WHERE id IN ({{}})", either))


def _rewords(post: Scored, labelled: Scored) -> bool:
    # A post without brands comes without its text. If it had brands, its words have changed.
    differs = bool(post.text or labelled.brands)
    return differs and post.source == labelled.source and version(post) > version(labelled)


def _meet(db: sqlite3.Connection, case: Case, post: Scored) -> None:
    """Note what the model said of an imported post, or of brands that were added later."""
    had = {brand.name: brand for brand in case.post.brands}
    brands = [had.get(brand.name, brand) for brand in post.brands]
    if brands != case.post.brands:
        case.post = replace(case.post if had else post, brands=brands)
        old, case.slot = case.slot, _append(db, case.post)
        db.execute("UPDATE cases SET slot = ? WHERE slot = ?", (case.slot, old))
        blank(db, "case_records", [old])


def _append(db: sqlite3.Connection, post: Scored) -> int:
    sql = "INSERT INTO case_records (record) VALUES (?) RETURNING slot"
    return int(db.execute(sql, (encode(post),)).fetchall()[0][0])


def _with_votes(db: sqlite3.Connection, rows: list[Any]) -> list[Case]:
    cases = {slot: Case(slot, bool(aside), decode_scored(record)) for slot, aside, record in rows}
    sql = "SELECT slot, towards, labeller, label, time, firm FROM votes WHERE slot IN ({})"
    for slot, *vote in among(db, sql, list(cases)):
        cases[slot].votes.append(Vote(*vote))
    return list(cases.values())
