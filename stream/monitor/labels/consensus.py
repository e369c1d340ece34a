"""What the labellers' votes come to: labels to learn from, and how far the labellers agree."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from moodwire.posts.record import Label
from moodwire.stream.monitor.database import reading, store_path
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.cases import Case, digest, winner


class Agreed(Struct, frozen=True):
    """A post that is `set_aside` measures models, and must never teach one."""

    id: str
    text: str
    lang: str | None
    source: str | None
    label: Label
    set_aside: bool


class Standing(Struct, frozen=True):
    """`agreement` and `alpha` are of the `shared` posts, those with several labellers."""

    posts: int
    set_aside: int
    ties: int
    labellers: dict[str, int]
    shared: int
    agreement: float | None
    alpha: float | None


def read_consensus(data_dir: Path) -> list[Agreed]:
    """Oldest first, without ties."""
    if not (path := store_path(data_dir)).exists():
        return []
    with reading(path) as db:
        return agreed(cases.latest(db)[::-1])


def agreed(labelled: Sequence[Case]) -> list[Agreed]:
    # Training on a copy of a post is training on the post.
    aside = {digest(case.post.text) for case in labelled if case.set_aside}
    return [
        Agreed(post.id, post.text, post.lang, post.source, label, digest(post.text) in aside)
        for case in labelled
        if (post := case.post) and (label := case.verdict())
    ]


def standing(db: sqlite3.Connection) -> Standing:
    posts, set_aside = db.execute("SELECT count(*), total(set_aside) FROM cases").fetchone()
    by_labeller = "SELECT labeller, count(*) FROM votes GROUP BY 1 ORDER BY 2 DESC, 1"
    several = (
        "SELECT group_concat(label, ' ') FROM votes GROUP BY slot, towards HAVING count(*) > 1"
    )
    shared = [Counter(labels.split()) for (labels,) in db.execute(several)]
    ties = sum(winner(votes) is None for votes in shared)
    labellers = dict(db.execute(by_labeller))
    return Standing(posts, int(set_aside), ties, labellers, len(shared), *_agreement(shared))


def _agreement(shared: Sequence[Counter[Label]]) -> tuple[float | None, float | None]:
    """How often two votes on a post are the same, and Krippendorff's alpha for nominal data."""
    overall = sum(shared, Counter[Label]())
    if not overall:
        return None, None
    observed = sum(votes.total() * _alike(votes) for votes in shared) / overall.total()
    by_chance = _alike(overall)
    return observed, (observed - by_chance) / (1 - by_chance) if by_chance < 1 else None


def _alike(votes: Counter[Label]) -> float:
    """The chance that two of these votes are for the same label."""
    return sum(n * (n - 1) for n in votes.values()) / (votes.total() * (votes.total() - 1))
