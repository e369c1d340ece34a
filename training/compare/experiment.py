"""Measures one recipe on held-out posts, with its grid search and its ablation."""

import logging
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.posts.record import LABELS
from moodwire.training.compare.documents import Classes
from moodwire.training.compare.pipeline import Recipe, Resources, build_pipeline
from moodwire.training.compare.results import Ablation, ChangedPost, Failure, Result
from moodwire.training.compare.splits import Labelled, Split, folds_of
from moodwire.training.compare.steps import STEPS, Step, forget_words
from moodwire.training.metrics import accuracy, confusion_of, macro_f1, measure_answers

log = logging.getLogger(__name__)
_INNER_FOLDS = 3
_LISTED_POSTS = 50
_ANSWERS = (*LABELS, None)


@dataclass
class _Run:
    """A recipe's way through the splits; each list has an entry for each."""

    answers: list[Classes] = field(default_factory=list)
    training_seconds: list[float] = field(default_factory=list)
    posts_per_second: list[float] = field(default_factory=list)


class Experiment:
    def __init__(self, splits: Sequence[Split], resources: Resources, ablate: bool) -> None:
        self._splits = splits
        self._resources = resources
        self._ablate = ablate
        self._texts = [one.text for split in splits for one in split.held.documents]
        self._truth = _truth(splits)

    def measure(self, name: str, recipe: Recipe) -> Result | Failure:
        with warnings.catch_warnings(record=True) as raised:
            try:
                return self._measure(name, recipe)
            # Whatever a library raises for these options or these posts, the other recipes go on.
            except Exception as error:
                reason = " ".join(str(error).split()) or type(error).__name__
                log.error("%s failed: %s", name, reason)
                log.debug("where it failed", exc_info=True)
                return Failure(recipe, reason)
            finally:
                for message in dict.fromkeys(str(one.message) for one in raised):
                    log.warning("%s: %s", name, message.partition("\n")[0])

    def _measure(self, name: str, recipe: Recipe) -> Result:
        searched = [self._search(name, recipe, split.training) for split in self._splits]
        recipes = [tuned for _, tuned in searched]
        forget_words()
        run = self._run(name, recipes, self._splits)
        answers = np.concatenate(run.answers)
        steps = STEPS if self._ablate and recipe.reads != "text" else ()
        return Result(
            **msgspec.structs.asdict(measure_answers(self._truth, answers)),
            recipe=recipe,
            # By the second fold, the word caches have met the held-out posts.
            training_seconds=run.training_seconds[0],
            posts_per_second=run.posts_per_second[0],
            chosen=[point for point, _ in searched if point],
            ablation={step: self._ablation(name, recipes, answers, step) for step in steps},
        )

    def _run(self, title: str, recipes: Sequence[Recipe], splits: Sequence[Split]) -> _Run:
        run = _Run()
        for fold, (recipe, (training, held)) in enumerate(zip(recipes, splits, strict=True), 1):
            log.info("%s: fold %d of %d", title, fold, len(splits))
            pipeline = build_pipeline(recipe, self._resources)
            started = time.process_time()
            pipeline.fit(*training)
            fitted = time.process_time()
            run.answers.append(pipeline.predict(held.documents))
            run.posts_per_second.append(len(held.classes) / max(time.process_time() - fitted, 1e-6))
            run.training_seconds.append(fitted - started)
        return run

    def _search(
        self, name: str, recipe: Recipe, training: Labelled
    ) -> tuple[dict[str, Any], Recipe]:
        """The grid's best point, by a cross-validation that sees the training posts alone."""
        candidates = recipe.candidates()
        if len(candidates) == 1:
            return candidates[0]
        inner = folds_of(training, _INNER_FOLDS, self._resources.seed)

        def merit(candidate: tuple[dict[str, Any], Recipe]) -> float:
            run = self._run(f"{name}, trying {candidate[0]}", [candidate[1]] * len(inner), inner)
            return float(macro_f1(confusion_of(_truth(inner), np.concatenate(run.answers))))

        return max(candidates, key=merit)

    def _ablation(
        self, name: str, recipes: Sequence[Recipe], answers: Classes, step: Step
    ) -> Ablation:
        """Runs the recipes again with `step` switched the other way."""
        used = step in recipes[0].steps
        switched = [
            msgspec.structs.replace(
                recipe, steps=tuple(one for one in STEPS if (one in recipe.steps) != (one == step))
            )
            for recipe in recipes
        ]
        run = self._run(f"{name}, {'without' if used else 'with'} {step}", switched, self._splits)
        # A grid over the steps can leave the step on in one fold and off in the next.
        sizes = [len(split.held.classes) for split in self._splits]
        was_on = np.repeat([step in recipe.steps for recipe in recipes], sizes)
        others = np.concatenate(run.answers)
        on, off = np.where(was_on, answers, others), np.where(was_on, others, answers)
        confusions = np.array([confusion_of(self._truth, one) for one in (off, on)])
        fixed = np.flatnonzero((on == self._truth) & (off != self._truth))
        broken = np.flatnonzero((on != self._truth) & (off == self._truth))

        def listed(rows: NDArray[np.intp]) -> list[ChangedPost]:
            return [
                ChangedPost(
                    self._texts[row],
                    LABELS[self._truth[row]],
                    _ANSWERS[off[row]],
                    _ANSWERS[on[row]],
                )
                for row in rows[:_LISTED_POSTS]
            ]

        return Ablation(
            in_recipe=used,
            accuracy_gained=float(np.diff(accuracy(confusions))[0]),
            macro_f1_gained=float(np.diff(macro_f1(confusions))[0]),
            fixed=len(fixed),
            broken=len(broken),
            fixed_posts=listed(fixed),
            broken_posts=listed(broken),
        )


def _truth(splits: Sequence[Split]) -> Classes:
    return np.concatenate([split.held.classes for split in splits])
