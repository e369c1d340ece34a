"""Turns a batch of raw records into results and dead letters. Every record becomes one of them."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from moodwire.models.classifier import CHARACTERS_AT_ONCE, POSTS_AT_ONCE, Classifier, Packed, pack
from moodwire.models.result_lines import result_lines
from moodwire.models.verdicts import Kind, Verdicts
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import (
    BadPostError,
    DeadLetter,
    Post,
    decode_post,
    decode_posts,
    encode,
    encode_lines,
)
from moodwire.posts.texts import in_parts, offsets_from
from moodwire.stream.lean_records import Fetched
from moodwire.stream.packing import Record, in_batches
from moodwire.stream.worker.framing import KeyedLines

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
    results: KeyedLines = field(init=False)
    tally: Counter[Kind] = field(default_factory=Counter)
    refusals: list[Refusal] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # by stage

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - started


class _Part(NamedTuple):
    """All that is needed of some posts. Freeing their objects costs less before scoring."""

    origins: Sequence[Fetched]
    keys: list[bytes]
    encoded: bytes
    packed: Packed


def score_batch(batch: Sequence[Fetched], classifier: Classifier, largest: int) -> Outcome:
    """`largest` is the most bytes that the output topic takes in a record."""
    scoring = _Scoring(classifier.as_now(), largest)
    sizes = np.array([len(record.value or b"") for record in batch], np.int64)
    for rows in in_parts(offsets_from(sizes), CHARACTERS_AT_ONCE, POSTS_AT_ONCE):
        scoring.take(batch[rows])
    scoring.outcome.results = KeyedLines.join(scoring.results)
    return scoring.outcome


def warm(classifier: Classifier) -> None:
    """Load the kernels that turn verdicts into Kafka's batches."""
    record = Fetched("", 0, 0, None, None, encode(_PLAIN_POST))
    list(in_batches(score_batch([record], classifier, sys.maxsize).results, 1, sys.maxsize))


@dataclass
class _Scoring:
    classifier: Classifier
    largest: int
    results: list[KeyedLines] = field(default_factory=list)
    outcome: Outcome = field(default_factory=Outcome)

    def take(self, records: Sequence[Fetched]) -> None:
        with self.outcome.timing("decode"):
            parts = _parts(*_decode(records, self.outcome.refusals))
        for part in parts:
            try:
                with self.outcome.timing("score"):
                    verdicts = self.classifier.judge(part.packed)
            except Exception as error:
                self._find_blame(part.origins, error)
            else:
                self._write(part, verdicts)

    def _find_blame(self, records: Sequence[Fetched], error: Exception) -> None:
        """Halve the records until those on which the model raises stand alone."""
        if half := len(records) // 2:
            self.take(records[:half])
            self.take(records[half:])
        else:
            _check_model(self.classifier)
            reason = f"the model raised {error!r}"
            self.outcome.refusals.append(Refusal(records[0], "model_error", reason))

    def _write(self, part: _Part, verdicts: Verdicts) -> None:
        with self.outcome.timing("encode"):
            results = KeyedLines(part.keys, result_lines(part.encoded, verdicts))
        if results.sizes.max() <= self.largest:
            self.results.append(results)
            self.outcome.tally.update(verdicts.tally())
            return
        others = []
        for origin, size in zip(part.origins, results.sizes.tolist(), strict=True):
            if size > self.largest:
                reason = f"the result has {size} bytes, and the output topic takes {self.largest}"
                self.outcome.refusals.append(Refusal(origin, "too_large", reason))
            else:
                others.append(origin)
        self.take(others)


def _decode(
    records: Sequence[Fetched], refusals: list[Refusal]
) -> tuple[list[Post], Sequence[Fetched]]:
    with suppress(BadPostError):  # nearly every batch is sound
        return decode_posts([record.value for record in records]), records
    posts, origins = [], []
    for record in records:
        try:
            posts.append(decode_post(record.value))
            origins.append(record)
        except BadPostError as error:
            refusals.append(Refusal(record, "invalid", record.fault or str(error)))
    return posts, origins


def _parts(posts: list[Post], origins: Sequence[Fetched]) -> list[_Part]:
    keys = [post.id.encode() for post in posts]
    return [
        _Part(origins[part.rows], keys[part.rows], encode_lines(posts[part.rows]), part)
        for part in pack(posts)
    ]


def _check_model(classifier: Classifier) -> None:
    """A model that fails on everything must stop the worker, not empty the topic."""
    try:
        classifier.judge(*pack([_PLAIN_POST]))
    except Exception as error:
        raise MoodwireError(
            f"model {classifier.version} fails on every post: {error!r}; "
            "restart the worker, or run: moodwire models rollback"
        ) from error
