"""The monitor: stores results, sends windows and alerts, and serves the console."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from aiokafka.errors import KafkaError
from prometheus_client import CollectorRegistry

from moodwire.models.registry import Registry
from moodwire.posts.brands import Brands, LiveBrands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import encode
from moodwire.stream.lean_records import Fetched
from moodwire.stream.monitor import alerts, known_brands, queries, windows
from moodwire.stream.monitor.batch import decode_batch
from moodwire.stream.monitor.console.server import build_console, serve_console
from moodwire.stream.monitor.database import HOUR, MINUTE, explained, reading, store_path
from moodwire.stream.monitor.drift import Drift, DriftMeter
from moodwire.stream.monitor.metrics import MonitorMetrics
from moodwire.stream.monitor.store import Receipt, Store
from moodwire.stream.monitor.webhook import Webhook
from moodwire.stream.publisher import Publisher
from moodwire.stream.reader import Reader
from moodwire.stream.settings.monitor import MonitorSettings
from moodwire.stream.tasks import until_first_ends
from moodwire.stream.topics import Topics

log = logging.getLogger(__name__)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

GROUP = "moodwire-monitor"
_BATCH_RECORDS = 10_000
_FETCH_SECONDS, _LINGER_SECONDS = 0.5, 0.1
# Rounds of alerts and windows come this far apart, and take at most a tenth of the time.
_ROUND_SECONDS, _REST_PER_ROUND = 2, 10
# Drift takes at most a two-hundredth of a core.
_REST_PER_DRIFT = 200
_LONGEST_BACKLOG_SECONDS = 30
_STALL_SECONDS = 60
_LONGEST_RETRY_SECONDS = 300


class Monitor:
    """`clock` gives the time of day for windows, alerts and retention.

    `serving` gives the folder of the workers' model, if that is not what the registry serves.
    `brands` are the workers'.
    """

    def __init__(
        self,
        settings: MonitorSettings,
        data_dir: Path,
        registry: CollectorRegistry,
        clock: Callable[[], float] = time.time,
        serving: Callable[[], Path] | None = None,
        brands: LiveBrands | None = None,
    ) -> None:
        serving = serving or Registry(data_dir).serving
        self._settings, self._path, self._clock = settings, store_path(data_dir), clock
        self._metrics = MonitorMetrics(registry, self._path)
        self._webhook = settings.webhook_url and Webhook(settings.webhook_url)
        self._console = build_console(
            settings, self._path, self._metrics.connected_sources, clock, serving
        )
        self._drift = DriftMeter(serving)
        self._brands, self._remembered = brands, Brands()
        self._store = Store(self._path, settings.keep_days)
        self._writer = ThreadPoolExecutor(1, "store")
        self._new_alert = asyncio.Event()
        self._progressed = time.monotonic()
        self.ready = asyncio.Event()
        self.url: str | None = None

    def health(self) -> str | None:
        stalled = time.monotonic() - self._progressed
        if not self.ready.is_set():
            return "the monitor is starting"
        if stalled > _STALL_SECONDS:
            return f"the monitor has made no progress for {stalled:.0f} s"
        return None

    async def run(self, publisher: Publisher, stop: asyncio.Event) -> None:
        """Work until `stop`, then send the windows and alerts that are left."""
        topics = publisher.topics
        reader = Reader(publisher.cluster, GROUP, [topics.scored, topics.deleted, topics.dead])
        try:
            await self._write(self._remember_brands)
            async with serve_console(self._console, self._settings) as url, reader:
                self.url, self._progressed = url, time.monotonic()
                self.ready.set()
                await until_first_ends(
                    self._consume(reader, publisher, stop),
                    self._probe(reader),
                    self._notify(),
                    self._watch_drift(),
                )
                await self._call_webhook()
        finally:
            await self._write(self._store.close)
            self._writer.shutdown()

    async def _consume(self, reader: Reader, publisher: Publisher, stop: asyncio.Event) -> None:
        due = time.monotonic()
        while not stop.is_set():
            records = await reader.fetch(_FETCH_SECONDS, _BATCH_RECORDS, _LINGER_SECONDS)
            if records:
                self._metrics.count(await self._write(self._keep, records, publisher.topics))
                await reader.commit()
                self._progressed = time.monotonic()
            # A backlog arrives a partition at a time, and half a history is a poor baseline.
            patience = _LONGEST_BACKLOG_SECONDS if len(records) == _BATCH_RECORDS else 0
            if (started := time.monotonic()) >= due + patience:
                await self._round(publisher)
                ended = time.monotonic()
                due = ended + min(MINUTE, max(_ROUND_SECONDS, _REST_PER_ROUND * (ended - started)))
        await self._round(publisher)

    def _keep(self, records: list[Fetched], topics: Topics) -> Receipt:
        now = self._clock()
        return self._store.add(decode_batch(records, topics, now), now)

    def _remember_brands(self) -> None:
        if self._brands and (brands := self._brands.poll()) != self._remembered:
            known_brands.remember(self._store.db, brands)
            self._remembered = brands

    async def _round(self, publisher: Publisher) -> None:
        await self._write(self._remember_brands)
        store, topics, now = self._store, publisher.topics, self._clock()
        channels: list[alerts.Channel] = ["topic", "webhook"] if self._webhook else ["topic"]
        for alert in await self._write(alerts.judge, store.db, channels, now):
            log.warning("Alert for %r: %s", alert.brand, alert.summary)
            self._metrics.alerts.labels(alert.brand, alert.kind).inc()
            self._new_alert.set()
        for alert in await self._write(alerts.unsent, store.db, "topic"):
            await publisher.publish(topics.alerts, [(alert.id.encode(), encode(alert))])
            await self._write(alerts.mark_sent, store.db, "topic", alert)
        while changed := await self._write(windows.unsent, store.db):
            records = [(windows.key_of(window), encode(window)) for window in changed]
            await publisher.publish(topics.windows, records)
            await self._write(windows.mark_sent, store.db, changed)
            self._progressed = time.monotonic()
        # After a long absence much has expired, and new posts should not wait for all of it.
        deadline = time.monotonic() + _ROUND_SECONDS * _REST_PER_ROUND
        while await self._write(store.expire, now) and time.monotonic() < deadline:
            self._progressed = time.monotonic()
        await self._write(store.wipe_log)
        end = queries.step_end(now, MINUTE)
        self._metrics.show_hour(
            await self._write(queries.totals, store.db, end - HOUR, end, MINUTE)
        )

    async def _probe(self, reader: Reader) -> None:
        """To a fetch, a quiet topic and a dead broker are the same; only the first is healthy."""
        while True:
            with suppress(KafkaError):
                self._metrics.lag.set(lag := await reader.ask_lag())
                if not lag and reader.joined and reader.all_committed:
                    self._progressed = time.monotonic()
            await asyncio.sleep(_ROUND_SECONDS)

    async def _watch_drift(self) -> None:
        """A model that cannot be read stops the measuring, and nothing else."""

        def measure() -> tuple[Drift, float]:
            started = time.thread_time()
            with reading(self._path) as db:
                return self._drift.measure(db), time.thread_time() - started

        complaint = None
        while True:
            try:
                drift, cost = await asyncio.to_thread(measure)
                self._metrics.show_drift(drift.languages)
            except MoodwireError as error:
                self._metrics.show_drift([])
                if complaint != str(error):
                    log.warning("Drift is not measured: %s", error)
                complaint, cost = str(error), 0
            await asyncio.sleep(min(MINUTE, max(_ROUND_SECONDS, _REST_PER_DRIFT * cost)))

    async def _notify(self) -> None:
        """Apart from the rest, so that a slow webhook holds nothing up."""
        retry = None
        while True:
            self._new_alert.clear()
            # Shielded, as a send that is cut short at a stop would be repeated.
            sending = asyncio.ensure_future(self._call_webhook())
            try:
                all_sent = await asyncio.shield(sending)
            finally:
                await sending
            retry = None if all_sent else min(2 * (retry or 0.5), _LONGEST_RETRY_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._new_alert.wait(), retry)

    async def _call_webhook(self) -> bool:
        """Send the alerts that wait, in order, and say whether all were taken."""
        if not self._webhook:
            return True
        all_sent = True
        for alert in await self._write(alerts.unsent, self._store.db, "webhook"):
            outcome = await self._webhook.send(alert)
            self._metrics.deliveries.labels("sent" if outcome == "sent" else "failed").inc()
            if outcome == "sent":
                await self._write(alerts.mark_sent, self._store.db, "webhook", alert)
            elif outcome == "unreachable":
                return False
            else:
                # It may be this one message, which must not hold up the later ones.
                all_sent = False
        return all_sent

    def _write(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> Awaitable[T]:
        """Run on the one thread that may use the store's connection."""

        def call() -> T:
            with explained(self._path):
                return work(*arguments)

        return asyncio.get_running_loop().run_in_executor(self._writer, call)
