"""How far the newest stored posts are from those that the serving model was trained on."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from moodwire.models.artifact import read_manifest
from moodwire.models.profile import (
    FEWEST_POSTS,
    Lexicon,
    Norm,
    Profile,
    confidence_and_labels,
    read_profile,
)
from moodwire.posts.record import LABELS, Label, Scored
from moodwire.stream.monitor import queries
from moodwire.stream.monitor.known_brands import as_the_worker_read

SignalName = Literal["unfamiliar_words", "new_word", "confidence", "label_mix"]

_NEWEST_POSTS, _POSTS_PER_LANGUAGE = 3000, 500
# The moves that score 1: clear of what a change of topic does (benchmarks/drift.py). Languages
# that inflect have more unfamiliar words, and more play in their share.
_MORE_UNFAMILIAR, _MORE_UNFAMILIAR_OF_NORM = 0.04, 0.3
_POSTS_WITH_ONE_WORD = 0.15
_LESS_CONFIDENT = 0.1
_TOWARDS_ONE_LABEL = 0.85
_MOST_WORDS, _FEWEST_POSTS_WITH_WORD = 8, 5


class Signal(Struct, frozen=True):
    """`score` is 0 at the model's `usual` value, and 1 where the move counts as drift.

    For the label mix, the values are the share of the `label` that has gained most.
    """

    value: float
    usual: float
    score: float
    label: Label | None


class LanguageDrift(Struct, frozen=True):
    """`words` are the commonest unfamiliar ones, each with its number of posts."""

    lang: str
    posts: int
    score: float
    signals: dict[SignalName, Signal]
    words: list[tuple[str, int]]


class Drift(Struct, frozen=True):
    """`profiled` is false for a model that has no norms to measure against."""

    model: str
    profiled: bool
    languages: list[LanguageDrift]


class DriftMeter:
    """Reads a bounded sample, and never runs the model. Any thread may call it."""

    def __init__(self, serving: Callable[[], Path]) -> None:
        self._serving, self._lock = serving, threading.Lock()
        self._version: str | None = None
        self._profiled: tuple[Profile, Lexicon] | None = None

    def measure(self, db: sqlite3.Connection) -> Drift:
        with self._lock:
            folder = self._serving()
            if (version := read_manifest(folder).version) != self._version:
                self._profiled, self._version = read_profile(folder), version
            profiled = self._profiled
        if not profiled:
            return Drift(version, False, [])
        profile, lexicon = profiled
        posts_in = defaultdict(list)
        for entry in queries.newest_judged(db, _NEWEST_POSTS):
            posts_in[entry.post.lang].append(entry.post)
        languages = [
            _compare(db, lang, posts_in[lang][:_POSTS_PER_LANGUAGE], norm, lexicon, version)
            for lang, norm in profile.languages.items()
            if len(posts_in[lang]) >= FEWEST_POSTS
        ]
        return Drift(version, True, sorted(languages, key=lambda each: -each.score))


def _compare(
    db: sqlite3.Connection,
    lang: str,
    posts: Sequence[Scored],
    norm: Norm,
    lexicon: Lexicon,
    version: str,
) -> LanguageDrift:
    share, strange = lexicon.unfamiliar(lexicon.words(as_the_worker_read(db, posts)))
    allowed = _MORE_UNFAMILIAR + _MORE_UNFAMILIAR_OF_NORM * norm.unfamiliar
    signals: dict[SignalName, Signal] = {
        "unfamiliar_words": _signal(share, norm.unfamiliar, allowed),
        # One word can turn many posts around and hardly move the share of all words.
        "new_word": _signal(max(strange.values(), default=0) / len(posts), 0, _POSTS_WITH_ONE_WORD),
    }
    # What an earlier model said tells nothing about this one.
    outputs = [astuple(p.probabilities) for p in posts if p.probabilities and p.model == version]
    if len(outputs) >= FEWEST_POSTS:
        confidence, labels = confidence_and_labels(outputs)
        signals["confidence"] = _signal(confidence, norm.confidence, -_LESS_CONFIDENT)
        signals["label_mix"] = max(
            (
                _signal(share, usual, _TOWARDS_ONE_LABEL * max(1 - usual, 1e-4), label)
                for label, share, usual in zip(LABELS, labels, norm.labels, strict=True)
            ),
            key=attrgetter("score"),
        )
    words = [
        pair for pair in strange.most_common(_MOST_WORDS) if pair[1] >= _FEWEST_POSTS_WITH_WORD
    ]
    return LanguageDrift(lang, len(posts), max(s.score for s in signals.values()), signals, words)


def _signal(value: float, usual: float, allowed_move: float, label: Label | None = None) -> Signal:
    return Signal(value, usual, max(0.0, (value - usual) / allowed_move), label)
