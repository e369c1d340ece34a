import click

from moodwire.cli.brand_option import with_brands
from moodwire.cli.settings import with_settings
from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.settings.metrics import WORKER_PORT, MetricsSettings
from moodwire.stream.settings.worker import WorkerSettings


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
    brands: LiveBrands,
) -> None:
    """Score tweets.raw into tweets.scored.

    Start more workers to share the partitions. Each one follows the promoted model, and the
    brands in the settings file, without a restart.

    \b
    Examples:
      moodwire worker --broker localhost:9092
      moodwire worker --broker localhost:9092 --brand 'klm=klm OR @klm' --metrics-port 9320
    """
    from moodwire.stream.worker.process import run_process

    async def serve() -> None:
        from prometheus_client import CollectorRegistry

        from moodwire.stream.kafka import connect
        from moodwire.stream.metrics_server import serve_metrics
        from moodwire.stream.publisher import Publisher
        from moodwire.stream.signals import stop_on_signals

        async with Publisher(await connect(kafka)) as publisher:
            # The slowest import comes last, so that a wrong broker is reported sooner.
            from moodwire.stream.worker.service import Worker

            registry = CollectorRegistry()
            part = Worker(publisher, settings, model, brands, state.data_dir, registry)
            async with serve_metrics(metrics, registry, part.health, WORKER_PORT):
                await part.run(stop_on_signals())

    run_process(serve())


COMMANDS = [worker]
