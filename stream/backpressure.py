"""Makes producers wait for consumers, on a broker that forgets all but its newest records.

The embedded broker keeps about 5 MB a partition, and says nothing when it drops the rest. All its
clients live in one process, so they share this account of what is written and what is dealt with.
"""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from aiokafka import TopicPartition

WINDOW_BYTES = 3_000_000
# The broker also drops past 100,000 batches, however small.
_LEAST_BATCH_BYTES = 100


@dataclass
class _Backlog:
    """One partition's batches that some consumer still needs: each one's end offset and size."""

    batches: deque[tuple[int, int]] = field(default_factory=deque)
    size: int = 0
    end: int = 0
    reached: dict[str, int] = field(default_factory=dict)


class Backpressure:
    """Consumers call `expect` before anything is written, and `advance` as they finish records."""

    def __init__(self) -> None:
        self._groups: dict[str, set[str]] = defaultdict(set)
        self._backlogs: dict[TopicPartition, _Backlog] = defaultdict(_Backlog)
        self._changed = asyncio.Event()
        self.held_back: Counter[str] = Counter()  # producers that wait, by topic

    def expect(self, group: str, topics: Iterable[str]) -> None:
        for topic in topics:
            self._groups[topic].add(group)

    def advance(self, group: str, offsets: Mapping[TopicPartition, int]) -> None:
        """The group has dealt with everything before these offsets."""
        for partition, offset in offsets.items():
            reached = self._backlogs[partition].reached
            reached[group] = max(offset, reached.get(group, 0))
            self._release(partition)

    async def reserve(self, partition: TopicPartition, size: int) -> Callable[[int], None]:
        """Wait until a batch fits. Once it is written, call the result with its end offset."""
        backlog, size = self._backlogs[partition], max(size, _LEAST_BATCH_BYTES)
        self.held_back[partition.topic] += 1
        try:
            await self._until(lambda: backlog.size + size <= WINDOW_BYTES)
        finally:
            self.held_back[partition.topic] -= 1
        backlog.size += size

        def written(end: int) -> None:
            backlog.end = end
            backlog.batches.append((end, size))
            self._release(partition)

        return written

    async def settle(self, topics: Iterable[str]) -> None:
        """Wait, one topic after another, until its consumers have passed its present end."""
        for topic in topics:
            ends = {p: backlog.end for p, backlog in self._backlogs.items() if p.topic == topic}
            await self._until_passed(ends)

    async def _until_passed(self, ends: Mapping[TopicPartition, int]) -> None:
        await self._until(lambda: all(self._slowest(p) >= end for p, end in ends.items()))

    def _slowest(self, partition: TopicPartition) -> int:
        backlog = self._backlogs[partition]
        reached = (backlog.reached.get(group, 0) for group in self._groups[partition.topic])
        return min(reached, default=backlog.end)

    def _release(self, partition: TopicPartition) -> None:
        backlog, slowest = self._backlogs[partition], self._slowest(partition)
        while backlog.batches and backlog.batches[0][0] <= slowest:
            backlog.size -= backlog.batches.popleft()[1]
        self._changed.set()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()
