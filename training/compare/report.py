"""The report: one HTML file, with no scripts and nothing to fetch."""

import base64
import io
from pathlib import Path

import jinja2
from matplotlib import ticker
from matplotlib.figure import Figure

from moodwire.posts.record import LABELS
from moodwire.training.compare import tables
from moodwire.training.compare.results import Comparison

_INK, _CNN_INK = "#2563a8", "#c2410c"


def html_report(comparison: Comparison) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("report.html").render(
        comparison=comparison,
        tables=tables,
        places={label: LABELS.index(label) for label in comparison.labels},
        plot=base64.b64encode(_plot(comparison)).decode() if comparison.ranked else None,
    )


def _plot(comparison: Comparison) -> bytes:
    """Points carry their rank in the table, since names would cover one another."""
    figure = Figure(figsize=(9.5, 4.6), layout="constrained")
    axes = figure.subplots()
    for rank, (name, result) in enumerate(comparison.ranked.items(), 1):
        ink = _CNN_INK if result.recipe.reads == "text" else _INK
        speed, (low, high) = result.posts_per_second, result.intervals["accuracy"]
        axes.vlines(speed, 100 * low, 100 * high, ink, alpha=0.5)
        point = (speed, 100 * result.accuracy)
        axes.plot(*point, "o", color=ink)
        axes.annotate(
            str(rank),
            point,
            (5, 3 if rank % 2 else -9),
            textcoords="offset points",
            color=ink,
            size=9,
        )
        axes.plot([], [], " ", label=f"{rank}  {name}")
    axes.set(xscale="log", xlabel="Posts per CPU-second", ylabel="Accuracy, per cent")
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.margins(x=0.1)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False, handlelength=0, fontsize=8)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()
