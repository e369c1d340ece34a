"""The dead letters in the monitor's store, which are all that outlasts the embedded broker."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec

from moodwire.models.classifier import Classifier
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import DeadLetter, Scored, decode_scored
from moodwire.stream.lean_records import Fetched
from moodwire.stream.monitor.batch import Batch
from moodwire.stream.monitor.database import among, explained, reading, transaction
from moodwire.stream.monitor.entry import place
from moodwire.stream.monitor.known_brands import remember
from moodwire.stream.monitor.store import Store
from moodwire.stream.replay.letters import Tally, post_in
from moodwire.stream.worker.scoring import score_batch

_LETTERS_AT_ONCE = 2000


def list_letters(path: Path, show: Callable[[DeadLetter], None]) -> None:
    with reading(path) as db:
        for _, letter in _letters(db):
            show(letter)


def replay(path: Path, classifier: Classifier, write: Callable[[list[Scored]], None]) -> Tally:
    """Score the posts here, and store them. A letter goes only once its result is safe."""
    tally = Tally()
    with reading(path) as db, closing(Store(path)) as store:
        if not classifier.brands and db.execute("SELECT 1 FROM tallies").fetchone():
            raise MoodwireError("without brands no post would be stored; give --brand as for `run`")
        with explained(path):
            remember(store.db, classifier.brands)
        letters = _letters(db)
        while some := dict(islice(letters, _LETTERS_AT_ONCE)):
            results, done = _score(some, classifier)
            write(results)
            with explained(path):
                now = time.time()
                store.add(Batch([place(result, now) for result in results]), now)
                with transaction(store.db):
                    among(store.db, "DELETE FROM dead_letters WHERE digest IN ({})", done)
            tally.replayed += len(done)
            tally.left += len(some) - len(done)
    return tally


def _letters(db: sqlite3.Connection) -> Iterator[tuple[str, DeadLetter]]:
    for digest, record in db.execute("SELECT digest, record FROM dead_letters ORDER BY number"):
        yield digest, msgspec.json.decode(record, type=DeadLetter)


def _score(
    letters: dict[str, DeadLetter], classifier: Classifier
) -> tuple[list[Scored], list[str]]:
    """The results, and the digests of the letters that gave one."""
    records = [
        Fetched(letter.topic, letter.partition, letter.offset, None, digest.encode(), letter.value)
        for digest, letter in letters.items()
        if post_in(letter)
    ]
    outcome = score_batch(records, classifier, largest=sys.maxsize)
    results = [decode_scored(line) for line in outcome.results.lines.text.tobytes().splitlines()]
    refused = {refusal.record.key for refusal in outcome.refusals}
    return results, [r.key.decode() for r in records if r.key and r.key not in refused]
