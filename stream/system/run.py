"""The whole system in one process: ingest, worker and monitor."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from os.path import expanduser
from pathlib import Path

from prometheus_client import CollectorRegistry

from moodwire.models.registry import Registry
from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.output import open_output
from moodwire.posts.files.settings import OutputSettings, ReadSettings
from moodwire.stream.embedded import embedded_broker
from moodwire.stream.ingest import Ingest
from moodwire.stream.kafka import Cluster, connect
from moodwire.stream.metrics_server import serve_metrics
from moodwire.stream.monitor.service import Monitor
from moodwire.stream.publisher import DeliveryError, Publisher
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.settings.metrics import SYSTEM_PORT, MetricsSettings
from moodwire.stream.settings.monitor import MonitorSettings
from moodwire.stream.settings.sources import SourceSettings
from moodwire.stream.settings.worker import WorkerSettings
from moodwire.stream.signals import stop_on_signals
from moodwire.stream.system.drain import drain
from moodwire.stream.system.output import Copier, set_aside
from moodwire.stream.system.summary import Summary
from moodwire.stream.tasks import together, until_first_ends
from moodwire.stream.worker.service import Worker

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What to run, and how."""

    names: Sequence[str]
    out: Path | None
    brands: LiveBrands
    model: ModelSettings
    state: StateSettings
    metrics: MetricsSettings
    monitor: MonitorSettings
    kafka: KafkaSettings = field(default_factory=KafkaSettings)
    worker: WorkerSettings = field(default_factory=WorkerSettings)
    sources: SourceSettings = field(default_factory=SourceSettings)
    read: ReadSettings = field(default_factory=ReadSettings)
    # Holds the store and the sources' positions instead of the data folder, which keeps the models.
    scratch: Path | None = None


class System:
    """Constructing one checks the sources and the settings, before anything starts."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._registry = plan, CollectorRegistry()
        folder = plan.scratch or plan.state.data_dir
        self._ingest = Ingest(
            plan.names,
            settings=plan.sources,
            read=plan.read,
            brands=plan.brands,
            data_dir=folder,
            registry=self._registry,
        )
        serving = partial(Registry(plan.state.data_dir).resolve, plan.model.model)
        self._monitor = Monitor(
            plan.monitor, folder, self._registry, serving=serving, brands=plan.brands
        )
        self._source_failure: MoodwireError | None = None

    async def run(self) -> None:
        """Return when the sources have ended, or a signal came, and all they read is dealt with."""
        plan, monitor = self._plan, self._monitor
        async with AsyncExitStack() as stack:
            cluster = await self._start_broker(stack)
            publisher = await stack.enter_async_context(Publisher(cluster))
            worker = Worker(
                publisher, plan.worker, plan.model, plan.brands, plan.state.data_dir, self._registry
            )

            def health() -> str | None:
                return worker.health() or monitor.health() or self._ingest.health()

            server = serve_metrics(plan.metrics, self._registry, health, SYSTEM_PORT)
            metrics_url = await stack.enter_async_context(server)
            copier = await self._open_output(stack, cluster, plan.out) if plan.out else None
            stop, drained = stop_on_signals(), asyncio.Event()

            async def feed() -> None:
                await monitor.ready.wait()
                places = {
                    "Console": str(monitor.url),
                    "Metrics": f"{metrics_url}/metrics",
                    "Kafka": str(cluster.settings.broker),
                }
                summary = Summary(self._registry, worker, self._ingest, places)
                beside = [summary.show(), copier.copy()] if copier else [summary.show()]
                await until_first_ends(self._read_and_drain(publisher, copier, stop), *beside)
                drained.set()
                log.info("Done: %s", summary.line())

            await together(feed(), worker.run(drained), monitor.run(publisher, drained))
            # Raised in here, so that a file that was not written stays as it was.
            if self._source_failure:
                raise self._source_failure
        if plan.brands.current and not plan.scratch:
            log.info("To look at the stored results, run: moodwire console")

    async def _start_broker(self, stack: AsyncExitStack) -> Cluster:
        if self._plan.kafka.broker:
            return await connect(self._plan.kafka)
        cluster = stack.enter_context(embedded_broker(self._plan.kafka))
        address, topic = cluster.settings.broker, cluster.topics.scored
        log.info("Embedded broker at %s; to watch: kcat -C -b %s -t %s", address, address, topic)
        return cluster

    async def _open_output(self, stack: AsyncExitStack, cluster: Cluster, path: Path) -> Copier:
        inputs = [name.partition(":")[2] for name in self._plan.names if ":" in name]
        output = stack.enter_context(open_output(path, OutputSettings(), map(expanduser, inputs)))
        if not self._ingest.finite:
            set_aside(path)
            output.write([])  # a first post may be long in coming, and an error should not be
        copier = Copier(cluster, output)
        await stack.enter_async_context(copier.reader)
        return copier

    async def _read_and_drain(
        self, publisher: Publisher, copier: Copier | None, stop: asyncio.Event
    ) -> None:
        try:
            await self._ingest.run(publisher, stop)
        except DeliveryError:
            raise
        except MoodwireError as error:
            self._source_failure = error  # what it had read is scored first
        await drain(publisher)
        if copier:
            await copier.caught_up()
