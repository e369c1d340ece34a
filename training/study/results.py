"""What a study found: as `results.json`, as a table and as a plot."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure
from msgspec import Struct
from scipy import stats

from moodwire.training.metrics import Confusion, Values, accuracy, macro_f1
from moodwire.training.study.settings import StudySettings

NO_LABELS, WHOLE_POOL = "no-new-labels", "whole-pool"
_INKS = ("#6b7280", "#ca8a04", "#2563a8", "#15803d", "#7e22ce", "#111827", "#c2410c")


class Estimate(Struct):
    """A mean over the runs, and its 95% interval. One run gives no interval."""

    mean: float
    low: float | None
    high: float | None


class Point(Estimate):
    """Accuracy. The differences are taken within each run, so they are much more exact."""

    macro_f1: Estimate
    minus_no_new_labels: Estimate
    minus_random: Estimate
    minus_whole_pool: Estimate


class Results(Struct):
    file: str
    base_period: str
    settings: StudySettings
    lines: dict[str, dict[str, Point]]


def summarise(runs: Mapping[str, Mapping[str, Sequence[Confusion]]]) -> dict[str, dict[str, Point]]:
    """`runs` has each run's confusion matrix, by line and period."""

    def point(line: str, period: str) -> Point:
        own, *others = (
            accuracy(np.array(runs[name][period]))
            for name in (line, NO_LABELS, "random", WHOLE_POOL)
        )
        main, f1 = _estimate(own), _estimate(macro_f1(np.array(runs[line][period])))
        differences = (_estimate(own - other) for other in others)
        return Point(main.mean, main.low, main.high, f1, *differences)

    return {line: {period: point(line, period) for period in runs[line]} for line in runs}


def table(results: Results) -> str:
    def shown(estimate: Estimate, sign: str = "") -> str:
        spread = "" if estimate.high is None else f" ± {100 * (estimate.high - estimate.mean):.1f}"
        return f"{100 * estimate.mean:{sign}.1f}{spread}".rjust(18)

    lines = [f"Accuracy in per cent, with 95% intervals; {_method(results)}"]
    for period in results.lines[NO_LABELS]:
        headings = ("accuracy", "macro F1", "minus random", "minus whole pool")
        lines += ["", f"{period:<24}" + "".join(heading.rjust(18) for heading in headings)]
        for line, points in results.lines.items():
            point = points[period]
            gaps = shown(point.minus_random, "+") + shown(point.minus_whole_pool, "+")
            lines.append(f"  {line:<22}{shown(point)}{shown(point.macro_f1)}{gaps}")
    return "\n".join(lines) + "\n"


def plot(results: Results) -> bytes:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    periods, settings = list(results.lines[NO_LABELS]), results.settings
    labels = {NO_LABELS: 0, WHOLE_POOL: settings.pool_size}
    for place, (line, points) in enumerate(results.lines.items()):
        axes.errorbar(
            # Side by side, or the intervals would hide one another.
            np.arange(len(periods)) + 0.03 * (place - len(results.lines) / 2),
            [point.mean for point in points.values()],
            [(point.high or point.mean) - point.mean for point in points.values()],
            fmt="o--" if line in labels else "o-",
            color=_INKS[place],
            linewidth=1.2,
            label=f"{line} ({labels.get(line, settings.budget)})",
        )
    axes.set_xticks(range(len(periods)), periods, rotation=0 if len(periods) < 7 else 60)
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_ylabel("Accuracy, with 95% intervals")
    axes.set_title(_method(results), loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right center", title="Line (new labels)", frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()


def _method(results: Results) -> str:
    settings = results.settings
    base = f"{settings.base_size:,} posts of {results.base_period}"
    return f"{settings.classifier} on {base}, {settings.runs:,} run{'s' * (settings.runs > 1)}"


def _estimate(values: Values) -> Estimate:
    mean = float(values.mean())
    if len(values) == 1:
        return Estimate(mean, None, None)
    half = float(stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5)
    return Estimate(mean, mean - half, mean + half)
