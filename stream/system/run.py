"""The whole system in one process: ingest, worker and monitor."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from prometheus_client import CollectorRegistry

from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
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
from moodwire.stream.system.output import Output, open_output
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
        _protect_inputs(plan.names, plan.out)
        self._monitor = Monitor(plan.monitor, folder, self._registry)
        self._source_failure: MoodwireError | None = None

    async def run(self) -> None:
        """Return when the sources have ended, or a signal came, and all they read is dealt with."""
        plan, ingest, monitor = self._plan, self._ingest, self._monitor
        async with AsyncExitStack() as stack:
            cluster = await self._start_broker(stack)
            publisher = await stack.enter_async_context(Publisher(cluster))
            worker = Worker(
                publisher, plan.worker, plan.model, plan.brands, plan.state.data_dir, self._registry
            )

            def health() -> str | None:
                return worker.health() or monitor.health() or ingest.health()

            server = serve_metrics(plan.metrics, self._registry, health, SYSTEM_PORT)
            metrics_url = await stack.enter_async_context(server)
            output = await self._open_output(stack, cluster)
            stop, drained = stop_on_signals(), asyncio.Event()

            async def feed() -> None:
                await monitor.ready.wait()
                places = {"Console": str(monitor.url), "Kafka": str(cluster.settings.broker)}
                summary = Summary(
                    self._registry, worker, places | {"Metrics": f"{metrics_url}/metrics"}
                )
                beside = [summary.show(), output.copy()] if output else [summary.show()]
                await until_first_ends(self._read_and_drain(publisher, output, stop), *beside)
                drained.set()
                log.info("Done: %s", summary.line())

            await together(feed(), worker.run(drained), monitor.run(publisher, drained))
        if self._source_failure:
            raise self._source_failure

    async def _start_broker(self, stack: AsyncExitStack) -> Cluster:
        if self._plan.kafka.broker:
            return await connect(self._plan.kafka)
        cluster = stack.enter_context(embedded_broker(self._plan.kafka))
        address, topic = cluster.settings.broker, cluster.topics.scored
        log.info("Embedded broker at %s; to watch: kcat -C -b %s -t %s", address, address, topic)
        return cluster

    async def _open_output(self, stack: AsyncExitStack, cluster: Cluster) -> Output | None:
        if not (path := self._plan.out):
            return None
        # A live source goes on from where it was, and could not bring old results back.
        from_the_start = self._ingest.finite or self._plan.scratch
        if not from_the_start and path.is_file() and path.stat().st_size:
            log.info("Adding to the results already in %s", path)
        return await stack.enter_async_context(
            open_output(cluster, path, append=not from_the_start)
        )

    async def _read_and_drain(
        self, publisher: Publisher, output: Output | None, stop: asyncio.Event
    ) -> None:
        try:
            await self._ingest.run(publisher, stop)
        except DeliveryError:
            raise
        except MoodwireError as error:
            self._source_failure = error  # what it had read is scored first
        await drain(publisher)
        if output:
            await output.caught_up()


def _protect_inputs(names: Sequence[str], out: Path | None) -> None:
    for name in names:
        path = Path(name.partition(":")[2]).expanduser()
        if out and out.is_file() and path.is_file() and out.samefile(path):
            raise MoodwireError(f"--out names the input file {path}; choose another")
