"""The results as rows of text, for the terminal and the report alike."""

from collections.abc import Sequence

from moodwire.training.compare.results import Ablation, ChangedPost, Comparison, Result
from moodwire.training.metrics import SKIPPED

FIGURES = {"accuracy": "Accuracy", "macro_recall": "Macro recall", "macro_f1": "Macro F1"}
RECIPE_HEADINGS = ("Recipe", *FIGURES.values(), "Training s", "Posts/s")
STEP_HEADINGS = ("Step", "In recipe", "Accuracy", "Macro F1", "Fixes", "Breaks")
_EXAMPLE_CHARACTERS = 72


def recipe_row(name: str, result: Result) -> list[str]:
    figures = []
    for figure in FIGURES:
        low, high = result.intervals[figure]
        figures.append(f"{100 * getattr(result, figure):.1f} ({100 * low:.1f}-{100 * high:.1f})")
    return [name, *figures, f"{result.training_seconds:.1f}", f"{result.posts_per_second:,.0f}"]


def step_row(step: str, ablation: Ablation) -> list[str]:
    points = (
        f"{100 * gain:+z.1f}" for gain in (ablation.accuracy_gained, ablation.macro_f1_gained)
    )
    counts = (f"{count:,}" for count in (ablation.fixed, ablation.broken))
    return [step, "yes" if ablation.in_recipe else "no", *points, *counts]


def notes(result: Result) -> list[str]:
    """What the figures alone do not say."""
    points = [", ".join(f"{key} = {one}" for key, one in point.items()) for point in result.chosen]
    said = [f"chose {'; '.join(points)}"] if points else []
    if skipped := sum(row[SKIPPED] for row in result.confusion):
        said.append(f"skipped {skipped:,} posts for their language or lack of words")
    return said


def describe(comparison: Comparison) -> str:
    ranked = comparison.ranked
    lines = [comparison.method, "Per cent, with 95% intervals; times are CPU time.", ""]
    lines += _aligned([RECIPE_HEADINGS, *(recipe_row(*named) for named in ranked.items())])
    remarks = [f"{name} {note}" for name, result in ranked.items() for note in notes(result)]
    remarks += [f"{name} failed: {one.error}" for name, one in comparison.failures.items()]
    if remarks:
        lines += ["", *remarks]
    for name, result in ranked.items():
        if steps := result.ablation.items():
            lines += ["", f"{name}: points that each text step gains, and the posts it changes"]
            lines += [*_aligned([STEP_HEADINGS, *(step_row(*named) for named in steps)]), ""]
            for step, one in steps:
                lines += _example(f"{step} fixes", one.fixed_posts)
                lines += _example(f"{step} breaks", one.broken_posts)
    return "".join(printable(line) + "\n" for line in lines)


def printable(line: str) -> str:
    """A post or a file's name could hold codes that a terminal obeys."""
    return "".join(one if one.isprintable() else " " for one in line)


def _example(title: str, posts: Sequence[ChangedPost]) -> list[str]:
    return [f"{title:<19}{one.label:<9}{one.text[:_EXAMPLE_CHARACTERS]}" for one in posts[:1]]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
