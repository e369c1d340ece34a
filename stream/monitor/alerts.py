"""Raises one alert for each incident, and keeps it until every channel has taken it."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import msgspec
import numpy as np

from moodwire.posts.record import encode
from moodwire.stream.monitor import detector, ledger, terms
from moodwire.stream.monitor.counts import ORIGINALS, Counts, total
from moodwire.stream.monitor.database import DAY, HOUR, MINUTE, QUARTER, transaction
from moodwire.stream.monitor.detector import RECENT_MINUTES, Array, Baseline
from moodwire.stream.monitor.entry import Entry
from moodwire.stream.monitor.queries import Selection, series, step_end
from moodwire.stream.monitor.records import Alert, AlertKind, Example, Term, utc

Channel = Literal["topic", "webhook"]

# An incident is over after this long without evidence of it.
QUIET_SECONDS = HOUR
_MOST_TERMS, _MOST_EXAMPLES = 6, 3
_EXAMPLE_CHARACTERS = 500

_decode = msgspec.json.Decoder(Alert).decode


@dataclass(frozen=True)
class _Finding:
    brand: str
    kind: AlertKind
    start: int
    end: int
    counts: Counts
    usual: Baseline


def judge(db: sqlite3.Connection, channels: Sequence[Channel], now: float) -> list[Alert]:
    """Look at every minute that new posts bear on, and return the alerts that this raised."""
    raised = []
    with transaction(db):
        for brand, since in db.execute("DELETE FROM unjudged RETURNING brand, since").fetchall():
            for finding in _findings(db, brand, int(np.clip(since, now - DAY, now)), int(now)):
                if not _extend_incident(db, finding):
                    raised.append(_raise(db, finding, channels, now))
    return raised


def unsent(db: sqlite3.Connection, channel: Channel) -> list[Alert]:
    """With their examples as they read now, so that a post deleted since is not sent."""
    sql = "SELECT record FROM unsent_alerts JOIN alerts USING (id) WHERE channel = ? ORDER BY start"
    return [_with_texts(db, _decode(record)) for (record,) in db.execute(sql, (channel,))]


def mark_sent(db: sqlite3.Connection, channel: Channel, alert: Alert) -> None:
    db.execute("DELETE FROM unsent_alerts WHERE channel = ? AND id = ?", (channel, alert.id))


def during(db: sqlite3.Connection, start: int, end: int) -> list[tuple[Alert, int]]:
    """The period's alerts, newest first, each with when its incident was last seen."""
    sql = "SELECT record, until FROM alerts WHERE until > ? AND start < ? ORDER BY start DESC"
    return [(_decode(record), until) for record, until in db.execute(sql, (start, end))]


def _findings(db: sqlite3.Connection, brand: str, since: int, now: int) -> Iterator[_Finding]:
    first, end = since - since % MINUTE, step_end(now, MINUTE)
    lead = (RECENT_MINUTES - 1) * MINUTE
    minutes = series(db, brand, first - lead, end, MINUTE, timed_only=True)
    table = _array(minutes)
    earliest, latest = detector.history_period(first)[0], detector.history_period(now)[1]
    quarters = _array(series(db, brand, earliest, latest, QUARTER, timed_only=True))
    usual = None
    for index, minute in enumerate(range(first, end, MINUTE)):
        if index == 0 or minute % QUARTER == 0:
            low, high = ((time - earliest) // QUARTER for time in detector.history_period(minute))
            usual = detector.learn(quarters[low:high])
        if usual is None:
            continue
        recent = slice(index, index + RECENT_MINUTES)
        share = detector.weigh_share(table[recent], usual)
        volume = detector.weigh_volume(table[recent], usual)
        kind: AlertKind
        # A surge of complaints trips the volume test a moment sooner, yet is one incident.
        if share.strength >= (0.5 if volume.strength >= 1 else 1):
            kind, length = "negative_share", int(share.minutes)
        elif volume.strength >= 1:
            kind, length = "volume", int(volume.minutes)
        else:
            continue
        until, counts = minute + MINUTE, total(minutes[recent][-length:])
        yield _Finding(brand, kind, until - length * MINUTE, until, counts, usual)


def _array(counts: Sequence[Counts]) -> Array:
    table = np.fromiter(chain.from_iterable(counts), np.float64).reshape(len(counts), -1)
    return np.column_stack([table[:, 0], table[:, :3].sum(axis=1), table.sum(axis=1)])


def _extend_incident(db: sqlite3.Connection, finding: _Finding) -> bool:
    """Volume belongs to any open incident, but a busy hour that turns sour is news."""
    extended = db.execute(
        "UPDATE alerts SET until = max(until, :end) WHERE brand = :brand "
        "AND :kind IN (kind, 'volume') AND :end BETWEEN start - :quiet AND until + :quiet",
        {"brand": finding.brand, "kind": finding.kind, "end": finding.end, "quiet": QUIET_SECONDS},
    )
    return extended.rowcount > 0


def _raise(
    db: sqlite3.Connection, finding: _Finding, channels: Sequence[Channel], now: float
) -> Alert:
    brand, kind, start, end = finding.brand, finding.kind, finding.start, finding.end
    usual_posts = Selection([brand], start - DAY, start, ORIGINALS)
    cause = replace(usual_posts, start=start, end=end)
    if kind == "negative_share":
        cause = replace(cause, categories=["negative"])
    posts = terms.sample(db, cause) or terms.sample(db, Selection([brand], start, end))
    rising = terms.rising(posts, terms.sample(db, usual_posts), brand, _MOST_TERMS)
    alert = Alert(
        f"{brand}/{kind}/{utc(start):%Y-%m-%dT%H:%M:%SZ}",
        brand,
        kind,
        utc(start),
        utc(end),
        utc(int(now)),
        *_describe(finding),
        terms=rising,
        examples=[Example(entry.post.id, "") for entry in _most_typical(posts, rising)],
    )
    db.execute(
        "INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?)",
        (alert.id, brand, kind, start, end, encode(alert)),
    )
    db.executemany("INSERT INTO unsent_alerts VALUES (?, ?)", [(to, alert.id) for to in channels])
    return alert


def _describe(finding: _Finding) -> tuple[float, float, str]:
    """What was observed, what was expected, and both in a sentence."""
    counts, usual, minutes = finding.counts, finding.usual, (finding.end - finding.start) // MINUTE
    if finding.kind == "negative_share":
        observed, expected = counts.negative / counts.judged, usual.negative_share
        summary = f"{observed:.0%} of {counts.judged:,} posts in {minutes} min were negative"
        summary += f"; {expected:.0%} is usual."
    else:
        observed, expected = counts.volume, usual.posts_a_minute * minutes
        summary = f"{observed:,} posts in {minutes} min; {max(1, expected):,.0f} is usual."
        if echoes := counts.reposts + counts.copies:
            summary += f" Reposts and copies: {echoes:,}."
    return round(observed, 4), round(expected, 4), summary


def _most_typical(posts: Sequence[Entry], rising: Sequence[Term]) -> list[Entry]:
    """Each example brings the most rising terms that those before it lack."""
    wanted = {term.term for term in rising}
    candidates = {entry.post.text: (entry, terms.terms_of(entry) & wanted) for entry in posts}
    chosen: list[Entry] = []
    while candidates and len(chosen) < _MOST_EXAMPLES:
        entry, shown = max(candidates.values(), key=lambda c: (len(c[1] & wanted), len(c[1])))
        del candidates[entry.post.text]
        chosen.append(entry)
        wanted -= shown
    return chosen


def _with_texts(db: sqlite3.Connection, alert: Alert) -> Alert:
    entries = ledger.load(db, "id", [example.id for example in alert.examples])
    texts = {entry.post.id: entry.post.text[:_EXAMPLE_CHARACTERS] for entry in entries}
    alert.examples = [Example(e.id, texts[e.id]) for e in alert.examples if texts.get(e.id)]
    return alert
