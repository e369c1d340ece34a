"""Turns a batch of raw records into results and dead letters. Every record becomes one of them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from moodwire.models.classifier import Classifier
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import BadPostError, DeadLetter, Post, Scored, decode_post, encode
from moodwire.stream.lean_records import Fetched
from moodwire.stream.publisher import Record

Cause = Literal["invalid", "model_error", "too_large"]

_LONGEST_REASON = 300
_LONGEST_KEY = 4_000
_PLAIN_POST = Post("plain", "The parcel came on time")


@dataclass
class Refusal:
    record: Fetched
    cause: Cause
    reason: str

    def dead_letter(self, largest: int) -> Record:
        """A record for `tweets.dead`, of at most `largest` bytes."""
        record = self.record
        key = (record.key or f"{record.partition}/{record.offset}".encode())[:_LONGEST_KEY]
        reason = self.reason[:_LONGEST_REASON]
        letter = DeadLetter(reason, record.topic, record.partition, record.offset, record.value)
        if len(key) + len(encode(letter)) > largest:
            letter.reason += f" (value cut short, from {len(record.value or b'')} bytes)"
            letter.value = b""
            room = max(0, largest - len(key) - len(encode(letter)))
            letter.value = record.value and record.value[: room // 4 * 3]  # base64 adds a third
        return key, encode(letter)


@dataclass
class Outcome:
    results: list[Scored] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)  # the results, encoded
    refusals: list[Refusal] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # by stage


def score_batch(batch: Sequence[Fetched], classifier: Classifier, largest: int) -> Outcome:
    """`largest` is the most bytes that the output topic takes in a record."""
    outcome, started = Outcome(), time.perf_counter()
    posts, origins = _decode(batch, outcome.refusals)
    decoded = time.perf_counter()
    results, origins = _score(posts, origins, classifier, outcome.refusals)
    scored = time.perf_counter()
    _encode(results, origins, largest, outcome)
    outcome.seconds = {
        "decode": decoded - started,
        "score": scored - decoded,
        "encode": time.perf_counter() - scored,
    }
    return outcome


def _decode(batch: Sequence[Fetched], refusals: list[Refusal]) -> tuple[list[Post], list[Fetched]]:
    with suppress(BadPostError):  # nearly every batch is sound
        return [decode_post(record.value) for record in batch], list(batch)
    posts, origins = [], []
    for record in batch:
        try:
            posts.append(decode_post(record.value))
            origins.append(record)
        except BadPostError as error:
            refusals.append(Refusal(record, "invalid", str(error)))
    return posts, origins


def _score(
    posts: list[Post],
    origins: list[Fetched],
    classifier: Classifier,
    refusals: list[Refusal],
) -> tuple[list[Scored], list[Fetched]]:
    """If the model raises, halve the batch until the posts to blame stand alone."""
    try:
        return classifier.score(posts), origins
    except Exception as error:
        if len(posts) <= 1:
            _check_model(classifier)
            refusals += [Refusal(o, "model_error", f"the model raised {error!r}") for o in origins]
            return [], []
    half = len(posts) // 2
    first, first_origins = _score(posts[:half], origins[:half], classifier, refusals)
    second, second_origins = _score(posts[half:], origins[half:], classifier, refusals)
    return first + second, first_origins + second_origins


def _check_model(classifier: Classifier) -> None:
    """A model that fails on everything must stop the worker, not empty the topic."""
    try:
        classifier.score([_PLAIN_POST])
    except Exception as error:
        raise MoodwireError(
            f"model {classifier.version} fails on every post: {error!r}; "
            "restart the worker, or run: moodwire models rollback"
        ) from error


def _encode(results: list[Scored], origins: list[Fetched], largest: int, outcome: Outcome) -> None:
    keys, values = [result.id.encode() for result in results], list(map(encode, results))
    records = list(zip(keys, values, strict=True))
    if not records or max(map(len, keys)) + max(map(len, values)) <= largest:
        outcome.results, outcome.records = results, records
        return
    for result, record, origin in zip(results, records, origins, strict=True):
        if (size := sum(map(len, record))) > largest:
            reason = f"the result has {size} bytes, and the output topic takes {largest}"
            outcome.refusals.append(Refusal(origin, "too_large", reason))
        else:
            outcome.results.append(result)
            outcome.records.append(record)
