"""The live summary in the terminal: addresses, counts, and the latest posts."""

import asyncio
import logging
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from prometheus_client import CollectorRegistry
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from moodwire.posts.record import LABELS
from moodwire.stream.ingest import Ingest
from moodwire.stream.worker.service import Worker

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 0.5
_LOG_SECONDS = 10
_RATE_SAMPLES = 10
_MOST_BRANDS = 8
_COLOURS = {"negative": "red", "neutral": "default", "positive": "green", None: "dim"}


class Summary:
    """Its figures are read from the metrics, so the two always agree."""

    def __init__(
        self, registry: CollectorRegistry, worker: Worker, ingest: Ingest, places: Mapping[str, str]
    ) -> None:
        self._registry, self._worker, self._places = registry, worker, places
        self._ingest = ingest
        self._totals: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLES)

    def line(self) -> str:
        labels = self._count("posts_scored", "label")
        shares = ", ".join(f"{labels[label,]:,} {label}" for label in LABELS)
        skipped = self._count("posts_skipped").total()
        dead = self._count("posts_dead").total() + self._count("source_dropped").total()
        refused = f"; {dead:,} refused" if dead else ""
        total = labels.total() + skipped
        return (
            f"{total:,} {'post' if total == 1 else 'posts'}: {shares}, {skipped:,} skipped{refused}"
        )

    async def show(self) -> None:
        """Redraw until cancelled. Without a terminal, log a line now and then."""
        console = Console(stderr=True)
        if console.is_terminal and not console.is_dumb_terminal:
            # Results on standard output stay there, even when that is the same terminal.
            live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
            with live, _logs_above_the_summary():
                while True:
                    live.update(self.render(), refresh=True)
                    await asyncio.sleep(_REFRESH_SECONDS)
        logged = self.line()
        while True:
            await asyncio.sleep(_LOG_SECONDS)
            if (line := self.line()) != logged:
                log.info("So far %s", logged := line)

    def render(self) -> RenderableType:
        facts = Table.grid(Column(style="bold"), padding=(0, 2))
        for name, value in {**self._places, "Model": self._worker.classifier.version}.items():
            facts.add_row(name, Text(value))
        if (progress := self._ingest.progress) is not None:
            facts.add_row("Read", ProgressBar(1, progress, width=40))
        facts.add_row("Scored", f"{self.line()} ({self._rate():,.0f}/s)")
        return Group("", facts, *self._brands(), "", *self._latest(), Text("Ctrl-C stops", "dim"))

    def _rate(self) -> float:
        total = self._count("posts_scored").total() + self._count("posts_skipped").total()
        self._totals.append((time.monotonic(), total))
        (then, before), (now, _) = self._totals[0], self._totals[-1]
        return (total - before) / max(now - then, _REFRESH_SECONDS)

    def _brands(self) -> Iterator[RenderableType]:
        brands: dict[str, Counter[str]] = defaultdict(Counter)
        for (brand, label), posts in self._count("brand_posts", "brand", "label").items():
            brands[brand][label] = posts
        busiest = sorted(brands, key=lambda brand: -brands[brand].total())[:_MOST_BRANDS]
        alerts = self._count("brand_alerts", "brand")
        figures = (Column(name, justify="right") for name in ("Posts", *LABELS, "Alerts"))
        table = Table("Brand", *figures, box=None, pad_edge=False)
        for brand in busiest:
            posts = brands[brand].total()
            shares = (
                Text(f"{brands[brand][one] / (posts or 1):.0%}", _COLOURS[one]) for one in LABELS
            )
            table.add_row(
                Text(brand), f"{posts:,}", *shares, Text(str(alerts[brand,] or ""), "red")
            )
        if busiest:
            yield from ("", table)

    def _latest(self) -> Iterator[Text]:
        for result in self._worker.latest:
            # A post may hold escape codes, which must not reach the terminal.
            words = "".join(c if c.isprintable() else " " for c in result.text[:300])
            label = f"{result.label or 'skipped':10}", _COLOURS[result.label]
            yield Text.assemble(label, words, no_wrap=True, overflow="ellipsis")

    def _count(self, counter: str, *by: str) -> Counter[tuple[str, ...]]:
        name, counts = f"moodwire_{counter}_total", Counter[tuple[str, ...]]()
        for family in self._registry.restricted_registry([name]).collect():
            for sample in family.samples:
                counts[tuple(sample.labels[label] for label in by)] += int(sample.value)
        return counts


@contextmanager
def _logs_above_the_summary() -> Iterator[None]:
    """A live display stands in for `sys.stderr`, but log handlers hold on to the real one."""
    handlers = [h for h in logging.root.handlers if getattr(h, "stream", None) is sys.__stderr__]
    for handler in handlers:
        handler.stream = sys.stderr  # type: ignore[attr-defined]
    try:
        yield
    finally:
        for handler in handlers:
            handler.stream = sys.__stderr__  # type: ignore[attr-defined]
