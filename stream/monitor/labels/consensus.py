"""What the labellers' votes come to: labels to learn from, and how far the labellers agree."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from moodwire.posts.record import Label
from moodwire.stream.monitor.database import reading, store_path
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.cases import Case, digest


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


def standing(labelled: Sequence[Case]) -> Standing:
    questions = [(case, on) for case in labelled for on in {v.towards for v in case.votes}]
    answers = [Counter(vote.label for vote in case.votes_on(on)) for case, on in questions]
    shared = [votes for votes in answers if votes.total() > 1]
    return Standing(
        len(labelled),
        sum(case.set_aside for case in labelled),
        sum(case.is_tied(on) for case, on in questions),
        dict(Counter(vote.labeller for case in labelled for vote in case.votes).most_common()),
        len(shared),
        *_agreement(shared),
    )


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
