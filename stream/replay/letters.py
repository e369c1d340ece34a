"""What can be done with a dead letter, wherever it is kept."""

import json
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from moodwire.posts.record import BadPostError, DeadLetter, Post, decode_post
from moodwire.stream.topics import Topics


@dataclass
class Tally:
    replayed: int = 0
    left: int = 0


def post_in(letter: DeadLetter) -> Post | None:
    """The post that a worker refused. Anything else would only be refused again."""
    if letter.topic.endswith(Topics().raw):
        with suppress(BadPostError):
            return decode_post(letter.value)
    return None


def as_line(letter: DeadLetter) -> str:
    """JSON in ASCII, so that nothing in a refused record can steer a terminal."""
    text = None if letter.value is None else letter.value.decode(errors="replace")
    more = {"text": text, "replayable": post_in(letter) is not None}
    return json.dumps(msgspec.to_builtins(letter) | more)
