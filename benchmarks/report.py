"""The tables and the picture of `benchmarks.speed`. What was not measured shows as a dash."""

import math
from collections import defaultdict
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.page import PAGE, machine, show_table

Figures = dict[str, float]
# Posts a second. X's are those that it published in 2013.
_LOADS = {
    "A large brand in a crisis": 100,
    "A tenth of X": 570,
    "X's full firehose, on average": 5_700,
    "The same, at three times the average": 17_100,
    "X's record second (August 2013)": 143_199,
}
_HIGHEST_USE_OF_A_CORE = 0.5


class Target(NamedTuple):
    name: str
    value: float
    must: float
    aim: float
    form: str

    def reaches(self, bound: float) -> bool:
        return self.value >= bound if self.aim > self.must else self.value <= bound

    def row(self) -> list[str]:
        reached = "aim" if self.reaches(self.aim) else "must" if self.reaches(self.must) else "MISS"
        cells = [_cell(self.form, value) for value in (self.value, self.must, self.aim)]
        return [self.name, *cells, "-" if math.isnan(self.value) else reached]


def report(measured: Figures, write: bool) -> bool:
    """Did every Must hold that was measured?"""
    f = defaultdict(lambda: math.nan, measured)
    times, whole, ms = "{:.2f}x", "{:,.0f}", "{:.0f} ms"
    alone = f["moodwire rate"] / f["fasttext rate"]
    targets = [
        Target("Worker against the fast peer", f["worker"] / f["fast peer"], 2.5, 5, times),
        Target("Worker against the plain stack", f["worker"] / f["plain"], 150, 300, "{:.0f}x"),
        Target("`Classifier` against fastText", alone, 2.5, 5, times),
        Target("`score` against fastText", f["score"] / f["fast file"], 2.5, 5, times),
        Target("Produce to result, p99, at 5,000 posts/s", f["flood"], 50, 20, ms),
        Target("Produce to result, p99, at 1 post/s", f["trickle"], 50, 20, ms),
        Target("File into Kafka, posts per CPU-second", f["ingest"], 100_000, 200_000, whole),
        Target("`score` on one line, from a cold process", f["start"], 1.5, 0.7, "{:.2f} s"),
        Target("Worker's peak memory", f["peak memory"], 500, 300, "{:.0f} MB"),
        Target("Idle worker, share of a core", f["idle"], 3, 1, "{:.1f}%"),
        Target("Longest pause in output during reloads", f["pause"], 200, 50, ms),
    ]
    show_table(["Target", "Measured", "Must", "Aim", "Meets"], [t.row() for t in targets], write)
    show_table(["Pipeline", "Job", "Posts per CPU-second", "Macro recall"], _rates(f), write)
    memory = [
        ["Lowest after a reload, of the first 25", _cell(whole, f["early memory"])],
        ["Lowest after a reload, of the last 25", _cell(whole, f["late memory"])],
        ["After the last post", _cell(whole, f["last memory"])],
    ]
    show_table(["Worker's memory", "MB"], memory, write)
    workers = [
        ["1", "100%", _cell("{:.1f}", 1e6 / f["worker"])],
        ["2", _cell("{:.0%}", f["share"]), _cell("{:.1f}", 1e6 / f["two workers"])],
    ]
    show_table(["Workers", "The busiest one's share", "CPU µs a post"], workers, write)
    if "worker" in measured:
        show_table(["Load", "Posts/s", "Cores busy", "Workers"], _capacity(f["worker"]), write)
    conditions = [
        ["Load average at the start", f"{f['load']:.1f}"],
        ["p99 at 5,000 posts/s while the broker was still new", _cell(ms, f["new broker"])],
        ["Distinct tweets, through Kafka and for the scorers", _cell(whole, f["posts"])],
        ["Distinct tweets in the large file", _cell(whole, f["file posts"])],
    ]
    show_table(["Condition", "In this run"], [*machine(), *conditions], write)
    if write:
        _draw(f)
    return all(math.isnan(t.value) or t.reaches(t.must) for t in targets)


def _cell(form: str, value: float) -> str:
    return "-" if math.isnan(value) else form.format(value)


def _rates(f: Figures) -> list[list[str]]:
    rows = [
        ("Moodwire's worker, 20 brands", "Kafka to Kafka", "worker", "moodwire"),
        ("Fast peer", "Kafka to Kafka", "fast peer", "fasttext"),
        ("Plain stack", "Kafka to Kafka", "plain", None),
        ("`moodwire score`", "file to file", "score", "moodwire"),
        ("Fast peer", "file to file", "fast file", "fasttext"),
        ("`Classifier`", "scorer alone", "moodwire rate", "moodwire"),
        ("fastText, language and sentiment", "scorer alone", "fasttext rate", "fasttext"),
        ("VADER, no language", "scorer alone", "vader rate", "vader"),
        ("The teacher's architecture, no language", "scorer alone", "teacher rate", None),
    ]
    return [
        [name, job, _cell("{:,.0f}", f[rate]), _cell("{:.1%}", f[f"{scorer} recall"])]
        for name, job, rate, scorer in rows
    ]


def _capacity(rate: float) -> list[list[str]]:
    busy = {name: load / rate for name, load in _LOADS.items()}
    return [
        [name, f"{_LOADS[name]:,}", f"{cores:.3f}", str(math.ceil(cores / _HIGHEST_USE_OF_A_CORE))]
        for name, cores in busy.items()
    ]


def _draw(f: Figures) -> None:
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    series = {
        "Scorer alone": ("o", "#1f6fb2", (8, -4), "moodwire rate", "fasttext rate", "vader rate"),
        "Kafka to Kafka": ("s", "#c8641b", (-8, 3), "worker", "fast peer", None),
    }
    for label, (marker, colour, offset, *rates) in series.items():
        points = {
            name: (f[rate], 100 * f[f"{name.lower()} recall"])
            for name, rate in zip(("Moodwire", "fastText", "VADER"), rates, strict=True)
            if rate
        }
        axes.scatter(*zip(*points.values(), strict=True), marker=marker, color=colour, label=label)
        for name, point in points.items():
            side = "left" if offset[0] > 0 else "right"
            axes.annotate(name, point, offset, textcoords="offset points", color=colour, ha=side)
    for name, rate in ("Plain stack", f["plain"]), ("Teacher's architecture", f["teacher rate"]):
        if not math.isnan(rate):
            axes.axvline(rate, color="grey", linestyle=":")
            place = {"transform": axes.get_xaxis_transform(), "rotation": 90, "color": "dimgrey"}
            axes.text(rate * 1.15, 0.03, f"{name}: speed only", **place)
    axes.margins(x=0.12, y=0.2)
    axes.set(xscale="log", xlabel="Posts per CPU-second", ylabel="Macro recall on TweetEval, %")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", ncols=2, bbox_to_anchor=(0.5, 1.1), frameon=False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=110)
