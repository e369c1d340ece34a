"""The worker: reads `tweets.raw`, and writes `tweets.scored` and `tweets.dead`."""

import asyncio
import logging
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from prometheus_client import CollectorRegistry

from moodwire.models.settings import ModelSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import Scored, decode_scored
from moodwire.stream.publisher import Publisher
from moodwire.stream.reader import Reader
from moodwire.stream.settings.worker import WorkerSettings
from moodwire.stream.tasks import until_first_ends
from moodwire.stream.worker.faust_app import Batch, run_agent
from moodwire.stream.worker.metrics import WorkerMetrics
from moodwire.stream.worker.reload import Reloader
from moodwire.stream.worker.scoring import Refusal, score_batch, warm
from moodwire.stream.worker.watchdog import Watchdog

log = logging.getLogger(__name__)

GROUP = "moodwire-worker"
_LONGEST_STOP_SECONDS = 20
_LATEST_RESULTS = 6
_SECONDS_BETWEEN_WARNINGS = 10


class Worker:
    """Constructing one loads and warms the model, so that its first batch is like any other."""

    def __init__(
        self,
        publisher: Publisher,
        settings: WorkerSettings,
        model: ModelSettings,
        brands: LiveBrands,
        data_dir: Path,
        registry: CollectorRegistry,
    ) -> None:
        self._publisher, self._topics, self._settings = publisher, publisher.topics, settings
        self._metrics = WorkerMetrics(registry)
        log.info("Loading the model; the very first time, compiling it takes a while")
        self._reloader = Reloader(model, data_dir, brands, self._metrics)
        self.classifier = self._reloader.classifier
        warm(self.classifier)
        self._latest: deque[bytes] = deque(maxlen=_LATEST_RESULTS)
        cluster = publisher.cluster
        self._reader = Reader(cluster, GROUP, [self._topics.raw])
        self._watchdog = Watchdog(cluster, self._reader, settings.stall_timeout, self._metrics)
        self._scoring = ThreadPoolExecutor(1, "scoring")
        self._next_warning = 0.0

    @property
    def latest(self) -> list[Scored]:
        return list(map(decode_scored, self._latest.copy()))

    def health(self) -> str | None:
        return self._watchdog.health()

    async def run(self, stop: asyncio.Event) -> None:
        """Score until `stop`, then finish the batch under way and commit."""
        try:
            await until_first_ends(self._serve(stop), self._watchdog.watch(), _limit_stopping(stop))
        finally:
            self._scoring.shutdown(wait=False)

    async def _serve(self, stop: asyncio.Event) -> None:
        async with self._reader as reader:
            log.info("Scoring %s with model %s", self._topics.raw, self.classifier.version)
            await until_first_ends(
                run_agent(self._topics.raw, reader, self._settings, self._deliver, stop),
                self._watchdog.probe(),
                self._reloader.watch(),
            )
            await reader.flush()

    async def _deliver(self, batch: Batch) -> None:
        """When this returns, Kafka has a result or a dead letter for every record of the batch."""
        publisher, topics = self._publisher, self._topics
        outcome = await asyncio.get_running_loop().run_in_executor(
            self._scoring,
            score_batch,
            batch,
            self.classifier,
            publisher.largest_record(topics.scored),
        )
        with outcome.timing("deliver"):
            await publisher.send(topics.scored, outcome.results)
            if outcome.refusals:
                largest = publisher.largest_record(topics.dead)
                letters = [refusal.dead_letter(largest) for refusal in outcome.refusals]
                await publisher.publish(topics.dead, letters)
                self._warn(outcome.refusals[0])
        self._metrics.count(batch, outcome)
        last = range(len(outcome.results.keys))[-_LATEST_RESULTS:]
        self._latest.extend(map(outcome.results.lines.line, last))

    def _warn(self, refusal: Refusal) -> None:
        if (now := time.monotonic()) >= self._next_warning:
            self._next_warning = now + _SECONDS_BETWEEN_WARNINGS
            record = refusal.record
            log.warning(
                "Sent offset %d of %s/%d to %s: %.200r",
                *(record.offset, record.topic, record.partition, self._topics.dead, refusal.reason),
            )


async def _limit_stopping(stop: asyncio.Event) -> None:
    await stop.wait()
    await asyncio.sleep(_LONGEST_STOP_SECONDS)
    raise MoodwireError(
        f"could not finish the last batch in {_LONGEST_STOP_SECONDS} s; "
        "it stays in Kafka, and the next worker scores it again"
    )
