from typing import TYPE_CHECKING

import click

from moodwire.cli.brand_option import with_brands
from moodwire.cli.settings import with_settings
from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.settings.metrics import WORKER_PORT, MetricsSettings
from moodwire.stream.settings.worker import WorkerSettings

if TYPE_CHECKING:
    from moodwire.posts.brands import LiveBrands


@click.command()
@with_settings(
    kafka=KafkaSettings,
    settings=WorkerSettings,
    model=ModelSettings,
    state=StateSettings,
    metrics=MetricsSettings,
)
@with_brands
def worker(
    kafka: KafkaSettings,
    settings: WorkerSettings,
    model: ModelSettings,
    state: StateSettings,
    metrics: MetricsSettings,
    brands: "LiveBrands",
) -> None:
    """Score tweets.raw into tweets.scored.

    Start more workers to share the partitions. Each one follows the promoted model, and the
    brands in the settings file, without a restart.

    \b
    Examples:
      moodwire worker --broker localhost:9092
      moodwire worker --broker localhost:9092 --brand 'klm=klm OR @klm' --metrics-port 9320
    """
    from prometheus_client import CollectorRegistry

    from moodwire.stream.kafka import connect
    from moodwire.stream.metrics_server import serve_metrics
    from moodwire.stream.publisher import Publisher
    from moodwire.stream.signals import stop_on_signals
    from moodwire.stream.worker.process import run_process
    from moodwire.stream.worker.service import Worker

    async def serve() -> None:
        registry = CollectorRegistry()
        async with Publisher(await connect(kafka)) as publisher:
            part = Worker(publisher, settings, model, brands, state.data_dir, registry)
            async with serve_metrics(metrics, registry, part.health, WORKER_PORT):
                await part.run(stop_on_signals())

    run_process(serve())


COMMANDS = [worker]
