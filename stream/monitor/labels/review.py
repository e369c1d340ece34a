"""The review queue, and the accuracy that its random share estimates."""

import math
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from moodwire.models.artifact import read_manifest
from moodwire.models.near_duplicates import first_alike
from moodwire.models.selection import Strategy, choose_next
from moodwire.posts.record import LABELS, Label, Scored
from moodwire.posts.wire import x
from moodwire.stream.monitor import queries
from moodwire.stream.monitor.counts import Z_95
from moodwire.stream.monitor.known_brands import as_the_worker_read
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.cases import Case, digest

if TYPE_CHECKING:
    from moodwire.models.predictor import Predictor

Reason = Literal["tie", "second-opinion", "random", "chosen"]

# One post in five is reserved for the estimate, and one in five of the queue is drawn from those.
_RANDOM_EVERY = 5
_SECOND_OPINION_EVERY = 10
_NEWEST_POSTS, _POOL_POSTS = 5000, 2000
_RECENT_CASES = 5000
_ESTIMATED_FROM = _GUIDED_BY = 500
# What is learned about one brand's talk may be wrong for another's.
_FEWEST_OF_A_BRAND = 15
_CHARACTERS_READ = 1000
_DISPUTED = (
    "slot IN (SELECT slot FROM votes GROUP BY slot, towards HAVING count(DISTINCT label) > 1)"
)


class Item(Struct):
    """A post to label. `case` is there if it already has votes."""

    post: Scored
    reason: Reason
    case: Case | None = None
    towards: str = cases.WHOLE_POST

    @property
    def set_aside(self) -> bool:
        return self.case.set_aside if self.case else self.reason == "random"


class Request(Struct, kw_only=True):
    labeller: str
    count: int
    strategy: Strategy
    lang: str | None = None
    skipped: Collection[str] = ()  # digests


class Accuracy(Struct, frozen=True):
    """`interval` is Wilson's, at 95%."""

    posts: int
    share: float
    interval: tuple[float, float]


class Reviewer:
    """Loads the serving model when it is first needed, and lends it to one thread at a time."""

    def __init__(self, serving: Callable[[], Path]) -> None:
        self._serving, self._lock = serving, threading.Lock()
        self._loaded: tuple[Path, Predictor] | None = None

    def queue(self, db: sqlite3.Connection, request: Request) -> list[Item]:
        """Ties come first. The rest is mixed, so that a labeller cannot tell which is which."""
        random = np.random.default_rng()
        ties = [item for item in _ties(db, request.labeller) if _suits(item.post, request)]
        ties = ties[: request.count]
        room = request.count - len(ties)
        recent = cases.latest(db, _RECENT_CASES)
        pool = _pool(db, request, recent, random)
        drawn = [post for post in pool if _is_reserved(post)][: round(room / _RANDOM_EVERY)]
        items = [Item(post, "random") for post in drawn]
        lone = [
            Item(case.post, "second-opinion", case)
            for case in recent
            if len(case.votes_on()) == 1 and not case.label_by(request.labeller)
            # A post without brands was imported, and never came by in the stream.
            if case.post.brands and _suits(case.post, request)
        ]
        items += [lone[i] for i in random.permutation(len(lone))[: room // _SECOND_OPINION_EVERY]]
        if candidates := [post for post in pool if not _is_reserved(post)]:
            guides = _guides(recent, request)
            posts = [*(post for post, _ in guides), *candidates]
            texts = as_the_worker_read(db, list(map(_start_of, posts)))
            with self._model() as model:
                probabilities, features = model.predict(texts).probabilities, model.features(texts)
            classes = np.array([LABELS.index(label) for _, label in guides], np.intp)
            rows = choose_next(
                request.strategy, room - len(items), probabilities, features, classes, random
            )
            items += [Item(candidates[row], "chosen") for row in rows]
        return ties + [items[index] for index in random.permutation(len(items))]

    def accuracy(self, db: sqlite3.Connection) -> Accuracy | None:
        """Of the serving model, on the newest posts that were drawn at random and it judges."""
        drawn = [case for case in cases.latest(db, _ESTIMATED_FROM, "set_aside") if case.verdict()]
        if not drawn:
            return None
        texts = as_the_worker_read(db, [case.post for case in drawn])
        with self._model() as model:
            said = model.predict(texts, [case.post.lang for case in drawn])
        answers = zip(said.probabilities.argmax(axis=1), said.skipped, drawn, strict=True)
        right = [LABELS[answer] == case.verdict() for answer, skip, case in answers if not skip]
        if not right:
            return None
        posts, share = len(right), sum(right) / len(right)
        pull = Z_95**2 / posts
        centre = (share + pull / 2) / (1 + pull)
        reach = Z_95 * math.sqrt((share * (1 - share) + pull / 4) / posts) / (1 + pull)
        return Accuracy(posts, share, (max(0.0, centre - reach), min(1.0, centre + reach)))

    def languages(self) -> Sequence[str]:
        return read_manifest(self._serving()).languages

    @contextmanager
    def _model(self) -> Iterator["Predictor"]:
        from moodwire.models.predictor import Predictor

        with self._lock:
            folder = self._serving()
            if not self._loaded or self._loaded[0] != folder:
                self._loaded = folder, Predictor(folder, "cpu")
            yield self._loaded[1]


def posts_like_labelled(db: sqlite3.Connection) -> list[Scored]:
    """The newest posts of the brands that have labels, but for those that the estimate may draw."""
    recent = cases.latest(db, _RECENT_CASES)
    labels = Counter(brand.name for case in recent for brand in case.post.brands)
    newest = (entry.post for entry in queries.newest_judged(db, _NEWEST_POSTS))
    return [
        post
        for post in newest
        if any(labels[brand.name] >= _FEWEST_OF_A_BRAND for brand in post.brands)
        if not _is_reserved(post)
    ]


def _guides(recent: Sequence[Case], request: Request) -> list[tuple[Scored, Label]]:
    """The labels that steer the choice. That is fitting a model, which X's guidelines restrict."""
    return [
        (case.post, label)
        for case in recent
        if (label := case.verdict()) and not case.set_aside
        if _suits(case.post, request) and not x.is_source(case.post.source)
    ][:_GUIDED_BY]


def _start_of(post: Scored) -> Scored:
    return replace(post, text=post.text[:_CHARACTERS_READ])


def _is_reserved(post: Scored) -> bool:
    """No strategy gets these, or the draw would be from the easy posts that it left over."""
    return int(digest(post.text), 16) % _RANDOM_EVERY == 0


def _suits(post: Scored, request: Request) -> bool:
    if request.lang and post.lang != request.lang:
        return False
    return not request.skipped or digest(post.text) not in request.skipped


def _ties(db: sqlite3.Connection, labeller: str) -> list[Item]:
    return [
        Item(case.post, "tie", case, towards)
        for case in cases.latest(db, _RECENT_CASES, _DISPUTED)
        for towards in sorted({vote.towards for vote in case.votes})
        if case.is_tied(towards)
        if not any(vote.firm and vote.labeller == labeller for vote in case.votes_on(towards))
    ]


def _pool(
    db: sqlite3.Connection, request: Request, recent: Sequence[Case], random: np.random.Generator
) -> list[Scored]:
    """New posts in random order, none much like another or like one that has a label."""
    newest = [entry.post for entry in queries.newest_judged(db, _NEWEST_POSTS)]
    taken = cases.with_ids(db, [post.id for post in newest])
    ids = {id_ for id_, _ in taken}
    shuffled = (newest[index] for index in random.permutation(len(newest)))
    posts = [
        post
        for post in shuffled
        if _suits(post, request) and (post.id not in ids or cases.key_of(post) not in taken)
    ][:_POOL_POSTS]
    texts = [post.text[:_CHARACTERS_READ] for post in (*(case.post for case in recent), *posts)]
    first = first_alike(texts)
    return [post for row, post in enumerate(posts, len(recent)) if first[row] == row]
