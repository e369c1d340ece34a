"""What one fetch from Kafka brings, decoded."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from moodwire.posts.record import RECORD_FORMAT, DeadLetter, Deletion, decode_scored
from moodwire.stream.lean_records import Fetched
from moodwire.stream.monitor.entry import Entry, place
from moodwire.stream.topics import Topics


@dataclass
class Batch:
    entries: list[Entry] = field(default_factory=list)
    deleted_ids: list[str] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)


class _Withdrawn(Deletion):
    """Other producers send numeric ids, here as on `tweets.raw`."""

    id: str | int  # type: ignore[assignment]


_decode_deletion = msgspec.json.Decoder(_Withdrawn).decode
_decode_dead_letter = msgspec.json.Decoder(DeadLetter).decode


def decode_batch(records: Iterable[Fetched], topics: Topics, now: float) -> Batch:
    """A record that cannot be read becomes a dead letter."""
    batch = Batch()
    for record in records:
        value = record.value or b""
        try:
            if record.topic == topics.scored:
                post = decode_scored(value)
                _check(post.format)
                # Kafka's time, not ours: a backlog did not all arrive when we read it.
                stamp = record.timestamp or 0
                arrived = min(now, stamp / 1000) if stamp > 0 else now
                batch.entries.append(place(post, arrived))
            elif record.topic == topics.deleted:
                deletion = _decode_deletion(value)
                _check(deletion.format)
                batch.deleted_ids.append(str(deletion.id))
            else:
                letter = _decode_dead_letter(value)
                _check(letter.format)
                batch.dead_letters.append(letter)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            reason = record.fault or str(error)
            batch.dead_letters.append(
                DeadLetter(reason, record.topic, record.partition, record.offset, record.value)
            )
    return batch


def _check(version: int) -> None:
    if version > RECORD_FORMAT:
        raise msgspec.DecodeError(
            f"record format {version} is newer than {RECORD_FORMAT}; upgrade Moodwire"
        )
