"""Labels as CSV, out and in."""

import io
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import BinaryIO

from msgspec.structs import asdict

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.cells import is_yes, short_text
from moodwire.posts.files.columns import find_columns
from moodwire.posts.files.rows import Row
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.files.spreadsheet import CsvWriter
from moodwire.posts.record import Scored, with_zone
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.cases import WHOLE_POST, Key
from moodwire.stream.monitor.labels.consensus import agreed
from moodwire.stream.monitor.labels.linking import Links
from moodwire.stream.monitor.labels.review import Item
from moodwire.stream.monitor.labels.voting import Ballot, Outcome, cast, labeller_named
from moodwire.stream.monitor.records import utc
from moodwire.stream.monitor.store import Store

Sheet = tuple[Sequence[str], Iterable[Sequence[object]]]

_COLUMNS = ("id", "text", "label", "lang", "source")
_BALLOTS_AT_ONCE = 1000


def votes_sheet(db: sqlite3.Connection) -> Sheet:
    """A row for each vote: all that `import_rows` needs to rebuild the labels elsewhere."""

    def rows() -> Iterator[Sequence[object]]:
        for case in cases.latest(db)[::-1]:
            post = case.post
            for vote in case.votes:
                yield (
                    *(post.id, post.text, vote.label, post.lang, post.source, vote.towards),
                    *(case.set_aside, vote.labeller, utc(vote.time), case.verdict(vote.towards)),
                )

    return (*_COLUMNS, "towards", "set_aside", "labeller", "labelled_at", "consensus"), rows()


def consensus_sheet(db: sqlite3.Connection, set_aside: bool) -> Sheet:
    return (*_COLUMNS, "set_aside"), [
        (post.id, post.text, post.label, post.lang, post.source, set_aside)
        for post in agreed(cases.latest(db)[::-1])
        if post.set_aside == set_aside
    ]


def queue_sheet(items: Iterable[Item], labeller: str) -> Sheet:
    return (*_COLUMNS, "towards", "set_aside", "tie", "labeller"), [
        (
            *(post.id, post.text, None, post.lang, post.source, item.towards),
            *(item.set_aside, item.reason == "tie", labeller),
        )
        for item in items
        if (post := item.post)
    ]


def write_sheet(sheet: Sheet, stream: BinaryIO) -> None:
    text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
    CsvWriter(text, sheet[0]).write(sheet[1])
    # Left attached, the wrapper would close the stream.
    text.detach()


def import_rows(
    store: Store, rows: Sequence[Row], read: ReadSettings, labeller: str, now: int
) -> Counter[Outcome]:
    """`labeller` is for rows that name none. A faulty row stops it before anything is stored."""
    ballots: dict[tuple[str, ...], Ballot] = {}
    links, outcomes = Links(store.db, [row.post for row in rows]), Counter[Outcome]()
    for row in rows:
        # No delete could find the text again, and its post may have been deleted already.
        if not (key := links.key_for(row.post, _id_cell(row, read))):
            outcomes["rounded"] += 1
            continue
        # Two rows that found one post, and differ on it, may be about two.
        for candidate in key, cases.key_of(row.post):
            ballot = _ballot(row, candidate, labeller, now)
            whose = ballot.id, ballot.digest, ballot.towards, ballot.labeller
            if ballots.setdefault(whose, ballot).label == ballot.label:
                break
        else:
            raise MoodwireError(
                f"line {row.line}: {ballot.labeller!r} gives this post a second, different label; "
                "drop one of the rows, or tell the people apart in a column named labeller"
            )
    unique = list(ballots.values())
    for start in range(0, len(unique), _BALLOTS_AT_ONCE):
        outcomes += cast(store, unique[start : start + _BALLOTS_AT_ONCE])
    return outcomes


def _id_cell(row: Row, read: ReadSettings) -> str:
    return next((row.get(name) or "" for name in find_columns(row.columns, read).get("id", ())), "")


def _ballot(row: Row, key: Key, labeller: str, now: int) -> Ballot:
    def cell(*names: str) -> str:
        return short_text(next(filter(None, map(row.get, names)), "")) or ""

    try:
        name = labeller_named(cell("labeller", "labeler", "annotator") or labeller)
    except MoodwireError as error:
        raise MoodwireError(f"line {row.line}: {error}") from None
    time = now
    # A spreadsheet may have restyled the time. The label is then as good as new.
    with suppress(ValueError):
        if written := with_zone(datetime.fromisoformat(cell("labelled_at"))):
            time = min(now, max(0, int(written.timestamp())))
    return Ballot(
        id=key[0],
        digest=key[1],
        labeller=name,
        label=row.label,
        time=time,
        towards=cell("towards") or WHOLE_POST,
        set_aside=is_yes(cell("set_aside")),
        firm=is_yes(cell("tie")),
        post=Scored(
            **asdict(row.post), label=None, score=None, probabilities=None, brands=[], model=""
        ),
    )
