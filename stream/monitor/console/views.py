"""The console's questions and their answers. Times are Unix seconds."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from msgspec import Meta, Struct

from moodwire.posts.record import Scored
from moodwire.stream.monitor import alerts, coverage, queries, terms
from moodwire.stream.monitor.console.periods import Period, Range, period_of
from moodwire.stream.monitor.counts import CATEGORIES, ORIGINALS, Category, Counts, total
from moodwire.stream.monitor.database import DAY, MINUTE, SPANS
from moodwire.stream.monitor.entry import SERIAL_BITS, Entry
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.voting import labeller_named
from moodwire.stream.monitor.queries import END_OF_TIME, Selection

Answer = dict[str, object]
Time = Annotated[int, Meta(ge=-END_OF_TIME, le=END_OF_TIME)]

_PAGE_POSTS = 50
_MOST_TERMS = 8
_MOST_SPARKLINES = 12
_MOST_ACTIVITY_ROWS = 3000
# An incident shows as going on while its last evidence is this fresh.
_ONGOING_SECONDS = 10 * MINUTE


@dataclass(frozen=True)
class Scene:
    """What every answer is read from."""

    db: sqlite3.Connection
    now: int
    connected: Mapping[str, bool]


class BoardQuestion(Struct):
    range: Range | None = None
    brand: str | None = None


class PostsQuestion(Struct):
    brand: str
    start: Time = 0
    end: Time = END_OF_TIME
    category: Category | None = None
    search: str = ""
    labeller: str | None = None
    before: Annotated[int, Meta(ge=0, le=2**63 - 1)] = END_OF_TIME << SERIAL_BITS

    @property
    def selection(self) -> Selection:
        categories = [self.category] if self.category else CATEGORIES
        return Selection([self.brand], self.start, self.end, categories, self.search)


def board(scene: Scene, question: BoardQuestion) -> Answer:
    """Every brand in brief, and one in full: the one asked for, or else the one in most trouble."""
    db, now = scene.db, scene.now
    period = period_of(db, question.range, now)
    current = queries.totals(db, *period.bounds)
    # Part of a period is no measure for a whole one.
    first, _ = queries.extent(db) or (now, now)
    comparable = first < period.previous.start + period.step
    previous = queries.totals(db, *period.previous.bounds) if comparable else {}
    raised = alerts.during(db, period.start, period.end)
    troubled = {alert.brand for alert, until in raised if now - until < _ONGOING_SECONDS}
    names = sorted(current, key=lambda name: (name not in troubled, -current[name].volume))
    chosen = question.brand if question.brand in current else next(iter(names), None)
    drawn = {
        name: queries.series(db, name, *period.bounds)
        for name in names
        if name in names[:_MOST_SPARKLINES] or name == chosen
    }
    sources = coverage.sources(db, scene.connected, now)
    all_current, all_previous = total(current.values()), total(previous.values())
    return {
        "now": now,
        "period": period,
        "sources": sources,
        "brands": [
            {
                "name": name,
                "troubled": name in troubled,
                "current": _figures(current[name], all_current),
                "previous": _figures(previous[name], all_previous) if previous else None,
                "trend": [counts.net_sentiment for counts in drawn.get(name, ())],
            }
            for name in names
        ],
        "alerts": [
            {"alert": alert, "until": until, "ongoing": now - until < _ONGOING_SECONDS}
            for alert, until in raised
        ],
        "chart": chosen and _chart(db, chosen, period, drawn[chosen], sources),
    }


def posts(scene: Scene, question: PostsQuestion) -> Answer:
    """Newest first. `next` is the `before` of the following page."""
    found = queries.find(
        scene.db, question.selection, limit=_PAGE_POSTS + 1, before_key=question.before
    )
    entries = list(found)
    page = entries[:_PAGE_POSTS]
    labelled = cases.with_ids(scene.db, [entry.post.id for entry in page])
    labeller = labeller_named(question.labeller) if question.labeller else ""
    return {
        "posts": [
            _post(entry, question.brand)
            | _votes(entry.post, labelled.get(cases.key_of(entry.post)), question.brand, labeller)
            for entry in page
        ],
        # As text, because JavaScript rounds numbers of this size.
        "next": str(page[-1].key) if len(entries) > len(page) else None,
    }


def rising_terms(scene: Scene, question: PostsQuestion) -> Answer:
    """Against as long a time before, and at least a day."""
    start, end = question.start, question.end
    selection = Selection([question.brand], start, end, ORIGINALS)
    before = terms.sample(
        scene.db, replace(selection, start=start - max(DAY, end - start), end=start)
    )
    now = terms.sample(scene.db, selection)
    return {
        "terms": terms.rising(now, before, question.brand, _MOST_TERMS),
        "compared": len(before),
    }


def _chart(
    db: sqlite3.Connection,
    brand: str,
    period: Period,
    points: list[Counts],
    sources: list[coverage.Source],
) -> Answer:
    # As fine as can be read quickly, so that an outage shorter than a step still shows.
    length = period.end - period.start
    span = next((span for span in SPANS if length <= span * _MOST_ACTIVITY_ROWS), SPANS[-1])
    return {
        "brand": brand,
        "points": [_figures(counts) for counts in points],
        "previous": [_figures(c) for c in queries.series(db, brand, *period.previous.bounds)],
        "outages": list(coverage.outages(db, sources, span, period.start, period.end)),
        "models": coverage.model_changes(db, span, period.start, period.end),
    }


def _figures(counts: Counts, all_brands: Counts | None = None) -> Answer:
    return {
        **counts._asdict(),
        "volume": counts.volume,
        "judged": counts.judged,
        "net": counts.net_sentiment,
        "interval": counts.interval,
        "negative_share": counts.negative_share,
        "share_of_voice": counts.share_of_voice(all_brands) if all_brands else None,
    }


def _votes(post: Scored, case: cases.Case | None, brand: str, labeller: str) -> Answer:
    """Where a post names several brands, a correction is about the one in view."""
    towards = brand if len(post.brands) > 1 else cases.WHOLE_POST
    return {
        "digest": cases.digest(post.text),
        "towards": towards,
        "mine": case and case.label_by(labeller, towards),
        "labelled": bool(case and case.verdict_for(brand)),
        "tied": bool(case and case.is_tied(towards)),
    }


def _post(entry: Entry, name: str) -> Answer:
    post = entry.post
    brand = next(brand for brand in post.brands if brand.name == name)
    return {
        "id": post.id,
        "key": str(entry.key),
        "time": entry.time,
        "text": post.text,
        "label": brand.label,
        "score": brand.score,
        "category": entry.category(brand),
        "skipped": post.skipped,
        "lang": post.lang,
        "source": post.source,
        "undated": post.created_at is None,
        "edited": post.edited_at is not None,
    }
