"""Measures a model as it serves: language detection and skipping included."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from moodwire.models.language import UNDETERMINED, language_of_tag
from moodwire.models.predictor import Predictor
from moodwire.posts.files.reader import NoLabelsError, Row, read_labelled
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import LABELS, Label
from moodwire.training.corpus import read_posts
from moodwire.training.metrics import Figures, measure_probabilities

# Resampling fewer posts claims too much: three right answers give "100% to 100%".
_FEWEST_POSTS_FOR_INTERVAL = 30


class Evaluation(Struct):
    posts: int
    skipped: float
    # The share of tagged posts whose language was found without the tag's help.
    language_right: float | None
    overall: Figures | None
    languages: dict[str, Figures]


def evaluate(
    predictor: Predictor,
    texts: Sequence[str],
    tags: Sequence[str | None],
    labels: Sequence[Label | None],
    *,
    ignore_language: bool,
) -> Evaluation:
    """Posts are grouped by their own tag where they have one, and else by the detected language."""
    probabilities, detected, reasons = predictor.predict(texts, None if ignore_language else tags)
    skipped = np.array([reason is not None for reason in reasons])
    stated = np.array([language_of_tag(tag) for tag in tags])
    tagged = stated != UNDETERMINED
    language = np.where(tagged, stated, detected)
    truth = np.array([LABELS.index(label) if label else -1 for label in labels])
    labelled = truth >= 0
    groups = {
        name: labelled & (language == name) for name in np.unique(language[labelled]).tolist()
    }

    def figures(rows: NDArray[np.bool_]) -> Figures:
        return measure_probabilities(truth[rows], probabilities[rows], skipped[rows])

    can_check_language = ignore_language and tagged.any()
    return Evaluation(
        posts=len(texts),
        skipped=float(skipped.mean()),
        language_right=float((stated == detected)[tagged].mean()) if can_check_language else None,
        overall=figures(labelled) if labelled.any() else None,
        languages={name: figures(rows) for name, rows in groups.items()},
    )


def evaluate_files(
    predictor: Predictor, paths: Iterable[Path], options: ReadSettings, *, ignore_language: bool
) -> Evaluation:
    """With `ignore_language`, a file that has tags and no labels measures language detection."""
    rows: list[Row] = []
    for path in paths:
        try:
            rows += read_labelled(path, options)
        except NoLabelsError:
            posts = read_posts([path], options) if ignore_language else []
            if not any(post.lang for post in posts):
                raise
            rows += [Row(post, None, 0, {}) for post in posts]
    texts, tags = [row.post.text for row in rows], [row.post.lang for row in rows]
    labels = [row.label for row in rows]
    return evaluate(predictor, texts, tags, labels, ignore_language=ignore_language)


def describe(evaluation: Evaluation) -> str:
    """The figures as plain text, in per cent, with their 95% intervals."""
    lines = [f"{evaluation.posts:,} posts"]
    lines.append(f"  {'skipped':<26}{evaluation.skipped:6.1%}")
    if evaluation.language_right is not None:
        lines.append(f"  {'language right':<26}{evaluation.language_right:6.1%}")
    groups = dict(evaluation.languages)
    if evaluation.overall and len(groups) > 1:
        groups["all languages"] = evaluation.overall
    for name, figures in groups.items():
        lines += ["", f"{name}: {figures.posts:,} labelled posts"]
        for figure, (low, high) in figures.intervals.items():
            title = figure.replace("_", " ").replace("f1", "F1")
            enough = figures.posts >= _FEWEST_POSTS_FOR_INTERVAL
            interval = f"{low:.1%} to {high:.1%}" if enough else "too few posts to tell"
            lines.append(f"  {title:<26}{getattr(figures, figure):6.1%}  ({interval})")
        if figures.calibration_error is not None:
            lines.append(f"  {'calibration error':<26}{figures.calibration_error:6.3f}")
        lines.append(
            f"  {'true / answered':<16}" + "".join(f"{a:>10}" for a in (*LABELS, "skipped"))
        )
        for label, row in zip(LABELS, figures.confusion, strict=True):
            lines.append(f"  {label:<16}" + "".join(f"{count:>10,}" for count in row))
    return "\n".join(lines) + "\n"
