"""Health as progress: offsets are being committed, or the broker says that nothing waits."""

import asyncio
from contextlib import suppress

from aiokafka.errors import KafkaError

from moodwire.posts.errors import MoodwireError
from moodwire.stream.kafka import Cluster
from moodwire.stream.reader import Reader
from moodwire.stream.worker.metrics import WorkerMetrics

_TICK_SECONDS = 1
# Longer than the pause after another worker is killed.
_UNHEALTHY_SECONDS = 15


class Watchdog:
    def __init__(
        self, cluster: Cluster, reader: Reader, stall_timeout: float, metrics: WorkerMetrics
    ) -> None:
        self._cluster, self._reader, self._metrics = cluster, reader, metrics
        self._stall_timeout = stall_timeout
        self._started = False
        # Counted in ticks and not by the clock, so that time spent suspended is no stall.
        self._stalled_seconds = 0

    def health(self) -> str | None:
        if not (self._started or self._reader.joined):
            return "the worker has not joined its group yet"
        if self._stalled_seconds > min(_UNHEALTHY_SECONDS, self._stall_timeout / 2):
            return self._stall()
        return None

    async def watch(self) -> None:
        """Raise once the stall timeout has passed without progress."""
        commits = self._reader.commits
        while self._stalled_seconds < self._stall_timeout:
            self._started |= self._reader.joined
            await asyncio.sleep(_TICK_SECONDS)
            self._stalled_seconds += _TICK_SECONDS
            if self._reader.commits != commits or self._waits_for_consumers():
                commits = self._reader.commits
                self._progress()
        raise MoodwireError(
            f"{self._stall()}; check the broker at {self._cluster.settings.broker}, "
            "then start the worker again"
        )

    async def probe(self) -> None:
        """A silent topic and a dead broker look the same to a fetch, so ask."""
        reader = self._reader
        while True:
            with suppress(KafkaError):
                lag = await reader.ask_lag()
                self._metrics.lag.set(lag)
                self._metrics.partitions.set(len(reader.partitions))
                if not lag and reader.joined and reader.all_committed:
                    self._progress()
            await asyncio.sleep(_TICK_SECONDS)

    def _progress(self) -> None:
        self._started, self._stalled_seconds = True, 0
        self._metrics.last_progress.set_to_current_time()

    def _waits_for_consumers(self) -> bool:
        backpressure, topics = self._cluster.backpressure, self._cluster.topics
        return bool(
            backpressure and (+backpressure.held_back).keys() & {topics.scored, topics.dead}
        )

    def _stall(self) -> str:
        return f"the worker has made no progress for {self._stalled_seconds} s"
