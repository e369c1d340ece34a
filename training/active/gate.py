"""Decides whether a candidate may replace the serving model."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from moodwire.models.predictor import Predictor
from moodwire.models.selection import Rows
from moodwire.posts.record import LABELS
from moodwire.training.corpus import Corpus
from moodwire.training.metrics import Figures, measure_answers

_SHUFFLES, _MOST_LUCKY = 2000, 4
_SURE, _FEWEST_SURE, _MOST_CONTRARY = 0.85, 10, 0.8

Probabilities = NDArray[np.float32]


class Verdict(Struct):
    serving: Figures
    candidate: Figures
    refusal: str | None


def judge(serving: Predictor, candidate: Predictor, learned: Corpus, held: Corpus) -> Verdict:
    expected = _probabilities(serving, learned)
    before, after = _probabilities(serving, held), _probabilities(candidate, held)
    old, new = (measure_answers(held.classes, one.argmax(axis=1)) for one in (before, after))
    refusal = None
    if len(kinds := np.unique(learned.classes)) == 1:
        refusal = f"every label that it learned from is {LABELS[kinds[0]]}; label other posts too"
    elif _poles_swapped(expected, learned.classes):
        refusal = (
            "its labels seem to have positive and negative swapped; check --label-map, "
            "or if they are all corrections, add posts that the model gets right"
        )
    elif new.macro_f1 < old.macro_f1:
        refusal = (
            f"it is worse on {len(held):,} held-out labels, with macro F1 {new.macro_f1:.1%} "
            f"against {old.macro_f1:.1%}; check the labels, or add more"
        )
    # On senseless labels either model wins by luck. Sound ones mostly agree with the serving
    # model, or else, like new slang, they teach something that carries over to other posts.
    elif not (
        _beats_chance(expected, learned.classes) or _beats_chance(after - before, held.classes)
    ):
        refusal = (
            "its labels fit their posts no better than shuffled ones would; "
            "check that each label is on the right row, or add more"
        )
    return Verdict(old, new, refusal)


def _probabilities(predictor: Predictor, corpus: Corpus) -> Probabilities:
    return predictor.predict(corpus.texts, corpus.tags).probabilities


def _beats_chance(scores: Probabilities, classes: Rows) -> bool:
    """A permutation test: do the true classes score higher than nearly every shuffle of them?"""
    random, rows = np.random.default_rng(0), np.arange(len(classes))
    true = scores[rows, classes].sum()
    shuffled = (scores[rows, random.permutation(classes)].sum() for _ in range(_SHUFFLES))
    return sum(bool(total >= true) for total in shuffled) <= _MOST_LUCKY


def _poles_swapped(expected: Probabilities, classes: Rows) -> bool:
    """The held-out labels would share this fault, and so reward it."""
    poles = LABELS.index("negative"), LABELS.index("positive")
    for pole, opposite in (poles, poles[::-1]):
        polar = classes[(expected[:, pole] >= _SURE) & np.isin(classes, poles)]
        if len(polar) < _FEWEST_SURE or np.mean(polar == opposite) <= _MOST_CONTRARY:
            return False
    return True
