"""At-least-once reading of topics, in batches, for the worker and every other consumer."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError, KafkaError

from moodwire.posts.errors import MoodwireError
from moodwire.stream.kafka import Cluster, client_options
from moodwire.stream.lean_records import Fetched, LeanConsumer
from moodwire.stream.topics import prefixed

log = logging.getLogger(__name__)

# How long the partitions of a killed process lie idle.
_SESSION_SECONDS = 10
_HEARTBEAT_SECONDS = 1
# How long the records in hand may hold up a rebalance, before they are left to be read again.
_HANDOVER_SECONDS = 8
_CLOSING_SECONDS = 3


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    """`fetch`, deal with the records, then `commit`.

    Use it as `async with Reader(cluster, "moodwire-monitor", [topic]) as reader`. On the embedded
    broker, producers wait for this reader from the moment that it is constructed. With `resume`
    off it joins no group, and reads only what is written after it starts.
    """

    def __init__(
        self, cluster: Cluster, group: str, topics: Sequence[str], *, resume: bool = True
    ) -> None:
        self._group, self._backpressure = prefixed(group, cluster.settings), cluster.backpressure
        # The embedded broker makes a group wait 3 s, and no one is there to share with.
        self._in_group = resume and not self._backpressure
        self._settings, self._topics, self._resume = cluster.settings, topics, resume
        self._fetched: dict[TopicPartition, int] = {}
        self._uncommitted: dict[TopicPartition, int] = {}
        self._hands_free = asyncio.Event()
        self._hands_free.set()
        self.commits = 0
        self.joined = not self._in_group
        self._consumer = LeanConsumer(
            **client_options(cluster.settings),
            group_id=self._group if self._in_group else None,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_uncommitted" if self._backpressure else "read_committed",
            fetch_max_wait_ms=cluster.fetch_wait_ms,
            session_timeout_ms=_SESSION_SECONDS * 1000,
            heartbeat_interval_ms=_HEARTBEAT_SECONDS * 1000,
        )
        self._consumer.subscribe(topics, listener=self)
        if self._backpressure:
            self._backpressure.expect(self._group, topics)

    async def __aenter__(self) -> Self:
        try:
            await self._consumer.start()
            if not self._resume:
                # `seek_to_end` can lose a race with the consumer's own first seek.
                for partition, end in (await self._consumer.end_offsets(self.partitions)).items():
                    self._consumer.seek(partition, end)
        except BaseException as error:
            await self.__aexit__(None, error, None)
            raise
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        await close_consumer(self._consumer)
        if isinstance(error, KafkaError):
            raise MoodwireError(
                f"cannot read {', '.join(self._topics)}: {error}; "
                "check the broker and this user's rights"
            ) from error

    @property
    def partitions(self) -> set[TopicPartition]:
        return set(self._consumer.assignment())

    @property
    def all_committed(self) -> bool:
        return not self._fetched and not self._uncommitted

    async def fetch(
        self, wait: float = 1.0, most: int | None = None, linger: float = 0
    ) -> list[Fetched]:
        """Wait `wait` seconds for a first record, then until `most` are in or `linger` ends."""
        self._consumer.make_room()
        records = await self._take(wait, most)
        if records and linger:
            with suppress(TimeoutError):
                async with asyncio.timeout(linger):
                    while len(records) != most:
                        records += await self._take(1, most and most - len(records))
        return records

    def finish(self) -> None:
        """Everything fetched so far has been dealt with. The next `flush` tells Kafka."""
        if self._backpressure:
            self._backpressure.advance(self._group, self._fetched)
        if self._in_group:
            self._uncommitted |= self._fetched
        else:
            self.commits += 1
        self._fetched = {}
        self._hands_free.set()

    async def flush(self) -> None:
        """Commit the offsets of finished records."""
        ours = self.partitions
        self._uncommitted = {p: offset for p, offset in self._uncommitted.items() if p in ours}
        if not (offsets := self._uncommitted.copy()):
            return
        try:
            await self._consumer.commit(offsets)
        except (CommitFailedError, IllegalStateError):
            log.info("Partitions moved before a commit; their last records may be read again")
        else:
            self._uncommitted = dict(self._uncommitted.items() - offsets.items())
            self.commits += 1

    async def commit(self) -> None:
        self.finish()
        try:
            # aiokafka tries for ever, and a process that waits here would not even stop when asked.
            await asyncio.wait_for(self.flush(), self._settings.broker_timeout)
        except TimeoutError:
            raise MoodwireError(
                f"could not commit offsets: no answer for {self._settings.broker_timeout:g} s; "
                f"check the broker at {self._settings.broker}"
            ) from None

    async def lag(self) -> int:
        """How many records wait to be fetched, as of the broker's last answer to a fetch."""
        known = {p: self._consumer.highwater(p) for p in self.partitions}
        return await self._behind({p: end for p, end in known.items() if end is not None})

    async def ask_lag(self) -> int:
        """How many records wait to be fetched. This returns only if the broker answers."""
        if partitions := self.partitions:
            return await self._behind(await self._consumer.end_offsets(partitions))
        await self._consumer.topics()
        return 0

    async def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        """Finish and commit the records in hand, so that their next owner does not repeat them."""
        self.joined = False
        with suppress(TimeoutError):
            async with asyncio.timeout(_HANDOVER_SECONDS):
                await self._hands_free.wait()
                await self.flush()

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self.joined = True
        names = ", ".join(f"{topic}/{number}" for topic, number in sorted(assigned))
        log.debug("%s reads %s", self._group, names or "nothing: others hold every partition")

    async def _take(self, wait: float, most: int | None) -> list[Fetched]:
        fetched = await self._consumer.getmany(timeout_ms=wait * 1000, max_records=most)
        records: list[Fetched] = []
        for partition, part in fetched.items():
            records += part
            self._fetched[partition] = part[-1].offset + 1
            self._hands_free.clear()
        return records

    async def _behind(self, ends: dict[TopicPartition, int]) -> int:
        total = 0
        for partition, end in ends.items():
            with suppress(IllegalStateError):  # it has just moved to another reader
                total += max(0, end - await self._consumer.position(partition))
        return total


async def close_consumer(consumer: AIOKafkaConsumer) -> None:
    """Leaving the group is a courtesy, which an absent broker cannot be paid."""
    # Stopped between two tries, aiokafka raises CancelledError, which would hide our own error.
    stopping = asyncio.wait_for(consumer.stop(), _CLOSING_SECONDS)
    await asyncio.gather(stopping, return_exceptions=True)
    await consumer._client.close()
