"""The bounded queue between one source and Kafka."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from moodwire.posts.record import DeadLetter, Deletion, Post, encode
from moodwire.stream.packing import Record
from moodwire.stream.publisher import Publisher, TooLargeError
from moodwire.stream.sources.metrics import SourceMetrics
from moodwire.stream.sources.positions import Position

log = logging.getLogger(__name__)

_PARCEL_BYTES = 1_000_000
# What Python spends on holding one record, beside its JSON.
_RECORD_OVERHEAD_BYTES = 150
_DEAD_VALUE_BYTES = 100_000
_LOGGED_REJECTIONS = 20
_STUCK_SECONDS = 60
_DOWN_SECONDS = 300


@dataclass
class _Parcel:
    """What goes to Kafka in one round, and the position that holds once it has."""

    posts: list[Record] = field(default_factory=list)
    deletions: list[Record] = field(default_factory=list)
    dead: list[Record] = field(default_factory=list)
    position: Position | None = None
    size: int = 0


class Outlet:
    """A source puts its records and its state here, and `deliver` takes the records away."""

    def __init__(self, name: str, metrics: SourceMetrics, limit_bytes: float) -> None:
        self.name = name
        self.progress: float | None = None
        self._rejected = 0
        self.delivered_position: Position | None = None
        self._metrics = metrics
        self._limit_bytes = limit_bytes
        self._waiting: deque[_Parcel] = deque()
        self._bytes = 0
        self._has_work = asyncio.Event()
        self._has_room = asyncio.Event()
        self._closed = False
        self._connected = False
        self._down_since: float | None = None
        self._sending_since: float | None = None
        metrics.start_at_zero(name)

    async def put(
        self,
        posts: Sequence[Post] = (),
        deletions: Sequence[Deletion] = (),
        position: Position | None = None,
    ) -> None:
        """Queue the records, then wait for room. In that order, a cancelled put loses nothing."""
        parcel = self._open_parcel()
        parcel.position = position or parcel.position
        self._add(parcel, parcel.deletions, deletions)
        if posts:
            self._add(parcel, parcel.posts, posts)
            self._metrics.last_post.labels(self.name).set_to_current_time()
        while self._bytes > self._limit_bytes:
            self._has_room.clear()
            await self._has_room.wait()

    def reject(self, reason: str, value: bytes) -> None:
        """Queue a dead letter for a message that is no post. The next `put` waits for room."""
        self._rejected += 1
        level = logging.WARNING if self._rejected <= _LOGGED_REJECTIONS else logging.DEBUG
        log.log(level, "%s: a message went to the dead letters: %r", self.name, reason)
        # A live message has no offset. Its time keeps it apart from every other.
        self.reject_row(self.name, time.time_ns() // 1_000, reason, value)

    def reject_row(self, origin: str, offset: int, reason: str, value: bytes | None) -> None:
        self._metrics.dropped.labels(self.name, "malformed").inc()
        origin, reason = (text.encode(errors="replace").decode() for text in (origin, reason))
        letter = DeadLetter(reason, origin, 0, offset, value and value[:_DEAD_VALUE_BYTES])
        record = (f"{origin}:{offset}".encode(), encode(letter))
        parcel = self._open_parcel()
        parcel.dead.append(record)
        self._grow(parcel, len(record[1]) + _RECORD_OVERHEAD_BYTES)

    def connected(self) -> None:
        if not self._connected:
            self._metrics.connected.labels(self.name).inc()
        self._connected, self._down_since = True, None

    def disconnected(self, reason: str | None = None) -> None:
        """Without a reason, the source has ended."""
        if self._connected:
            self._metrics.connected.labels(self.name).dec()
        self._connected = False
        if reason:
            self._metrics.disconnects.labels(self.name, reason).inc()
        intended = reason in (None, "budget")
        self._down_since = None if intended else self._down_since or time.monotonic()

    def health(self) -> str | None:
        now = time.monotonic()
        if self._sending_since and now - self._sending_since > _STUCK_SECONDS:
            return f"{self.name} has waited {now - self._sending_since:.0f} s for Kafka"
        if self._down_since and now - self._down_since > _DOWN_SECONDS:
            return f"{self.name} has been down for {now - self._down_since:.0f} s"
        return None

    def close(self) -> None:
        """Nothing more will be put, so `deliver` returns once the queue is empty."""
        self.disconnected()
        self._closed = True
        self._has_work.set()

    async def deliver(self, publisher: Publisher) -> None:
        parcel = _Parcel()
        try:
            while self._waiting or not self._closed:
                if not self._waiting:
                    self._has_work.clear()
                    await self._has_work.wait()
                    continue
                parcel = self._waiting.popleft()
                self._sending_since = time.monotonic()
                await self._send(parcel, publisher)
                self._sending_since = None
                self.delivered_position = parcel.position or self.delivered_position
                self._grow(parcel, -parcel.size)
                self._has_room.set()
        finally:
            left = (parcel, *self._waiting)
            if lost := sum(len(one.posts) + len(one.deletions) for one in left):
                self._metrics.dropped.labels(self.name, "undelivered").inc(lost)
                log.error(
                    "%s: %d records were read but may not have reached Kafka", self.name, lost
                )

    async def _send(self, parcel: _Parcel, publisher: Publisher) -> None:
        """Each list is emptied once delivered, so that what a failure leaves can be counted."""
        topics, delivered = publisher.topics, len(parcel.posts)
        try:
            await publisher.publish(topics.raw, parcel.posts)
        except TooLargeError as error:
            delivered -= len(error.records)
            for key, value in error.records:
                self.reject(f"post {key.decode()!r} is too large for {topics.raw}", value)
        self._metrics.posts.labels(self.name).inc(delivered)
        parcel.posts = []
        await publisher.publish(topics.deleted, parcel.deletions)
        self._metrics.deletions.labels(self.name).inc(len(parcel.deletions))
        parcel.deletions = []
        await publisher.publish(topics.dead, parcel.dead)

    def _open_parcel(self) -> _Parcel:
        if not self._waiting or self._waiting[-1].size > _PARCEL_BYTES:
            self._waiting.append(_Parcel())
            self._has_work.set()
        return self._waiting[-1]

    def _add(self, parcel: _Parcel, to: list[Record], items: Sequence[Post | Deletion]) -> None:
        if items:
            values = list(map(encode, items))
            to.extend(zip([item.id.encode() for item in items], values, strict=True))
            self._grow(parcel, sum(map(len, values)) + _RECORD_OVERHEAD_BYTES * len(values))

    def _grow(self, parcel: _Parcel, size: int) -> None:
        parcel.size += size
        self._bytes += size
        self._metrics.queue.labels(self.name).inc(size)
