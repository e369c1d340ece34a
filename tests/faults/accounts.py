"""What goes into a storm, and the check that every id of it came out."""

from dataclasses import dataclass, field

import msgspec
import numpy as np

from moodwire.posts.record import DeadLetter, Scored
from moodwire.stream.monitor.database import reading, store_path
from moodwire.stream.monitor.records import Window
from moodwire.stream.topics import Topics
from tests.support.fake_jetstream import event, uri
from tests.support.kafka import read_topic

BRAND = "zorbix"
_BRANDED_ONE_IN = 20
_TEXTS = ("I love it, wonderful", "I hate it, terrible", "The parcel comes on Monday")
_TOPICS = Topics()


class _Result(msgspec.Struct, gc=False):
    id: str


@dataclass
class Inputs:
    """File posts are numbered from 0, and live ones too, under a URI."""

    posts: int = 0
    live: int = 0
    unreadable: set[bytes] = field(default_factory=set)

    def write_file(self, path, posts):
        """The next posts, with a cut-off row among them."""
        numbers = range(self.posts, self.posts + posts)
        lines = [f'{{"id":"{number}","text":"{_text(number)}"}}'.encode() for number in numbers]
        lines.insert(posts // 2, self.unreadable_record())
        path.write_bytes(b"\n".join(lines))
        self.posts += posts

    def live_event(self):
        self.live += 1
        return event(self.live - 1, f"{BRAND} {_text(self.live)}")

    def unreadable_record(self):
        self.unreadable.add(record := f'{{"id":"bad-{len(self.unreadable)}","te'.encode())
        return record

    @property
    def live_ids(self):
        return set(map(uri, range(self.live)))

    @property
    def branded_ids(self):
        return set(map(str, range(0, self.posts, _BRANDED_ONE_IN))) | self.live_ids


def _text(number):
    brand = "" if number % _BRANDED_ONE_IN else f" from {BRAND}"
    return f"{_TEXTS[number % 3]}, order {number}{brand}"


def audit(inputs, broker, data_dir):
    """Return figures to report, and the discrepancies, which must all be 0."""
    copies, live, miskeyed = _count_results(inputs, broker)
    letters = {
        msgspec.json.decode(message.value(), type=DeadLetter).value.strip()
        for message in read_topic(broker, _TOPICS.dead)
    }
    windows = {m.key(): m.value() for m in read_topic(broker, _TOPICS.windows)}
    volume = sum(msgspec.json.decode(value, type=Window).volume for value in windows.values())
    with reading(store_path(data_dir)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = db.execute("SELECT record FROM posts JOIN records USING (slot)")
        stored = [msgspec.json.decode(record, type=Scored).id for (record,) in rows]
        kept = {
            msgspec.json.decode(record, type=DeadLetter).value.strip()
            for (record,) in db.execute("SELECT record FROM dead_letters")
        }
    branded, posts = inputs.branded_ids, inputs.posts + inputs.live
    lost = int((copies == 0).sum()) + len(inputs.live_ids - set(live))
    figures = {
        "posts": posts,
        "of them live": inputs.live,
        "of them with a brand": len(branded),
        "unreadable inputs": len(inputs.unreadable),
        "repeated results": int(copies.sum()) + len(live) - (posts - lost),
    }
    return figures, {
        "posts lost": lost,
        "results under another key": miskeyed,
        "results of no input": len(copies) - inputs.posts + len(set(live) - inputs.live_ids),
        "dead letters missing or extra": len(letters ^ inputs.unreadable),
        "stored dead letters missing or extra": len(kept ^ inputs.unreadable),
        "stored posts missing or extra": len(set(stored) ^ branded),
        "posts stored twice": len(stored) - len(set(stored)),
        "posts miscounted in windows": volume - len(branded),
    }


def _count_results(inputs, broker):
    """How often each file post was scored, the live ids, and how many keys were not the id."""
    decode = msgspec.json.Decoder(_Result).decode
    numbers, live, miskeyed = [], [], 0
    for message in read_topic(broker, _TOPICS.scored):
        id_ = decode(message.value()).id
        miskeyed += id_.encode() != message.key()
        if id_.isdigit():
            numbers.append(int(id_))
        else:
            live.append(id_)
    return np.bincount(numbers, minlength=inputs.posts), live, miskeyed
