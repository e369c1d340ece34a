import click

from moodwire.cli.brand_option import with_brands
from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.settings.metrics import MONITOR_PORT, MetricsSettings
from moodwire.stream.settings.monitor import ConsoleSettings, MonitorSettings


@click.command()
@with_settings(
    settings=MonitorSettings, kafka=KafkaSettings, metrics=MetricsSettings, state=StateSettings
)
@with_brands
def monitor(
    brands: LiveBrands,
    settings: MonitorSettings,
    kafka: KafkaSettings,
    metrics: MetricsSettings,
    state: StateSettings,
) -> None:
    """Store scored posts, raise alerts and serve the console.

    Alerts also go to the Slack webhook in MOODWIRE_WEBHOOK_URL. Off loopback, the console asks
    for the token in MOODWIRE_CONSOLE_TOKEN. Give it the workers' brands, so that drift and the
    review queue read posts as they do.

    \b
    Examples:
      moodwire monitor --broker localhost:9092
      moodwire monitor --broker localhost:9092 --keep-days 90 --console-port 8080
    """
    from prometheus_client import CollectorRegistry

    from moodwire.stream.kafka import connect
    from moodwire.stream.metrics_server import serve_metrics
    from moodwire.stream.monitor.service import Monitor
    from moodwire.stream.publisher import Publisher
    from moodwire.stream.signals import stop_on_signals
    from moodwire.stream.worker.process import run_process

    async def serve() -> None:
        registry = CollectorRegistry()
        service = Monitor(settings, state.data_dir, registry, brands=brands)
        async with (
            serve_metrics(metrics, registry, service.health, MONITOR_PORT),
            Publisher(await connect(kafka)) as publisher,
        ):
            await service.run(publisher, stop_on_signals())

    run_process(serve())


@click.command()
@with_settings(settings=ConsoleSettings, state=StateSettings)
def console(settings: ConsoleSettings, state: StateSettings) -> None:
    """Serve the console on what is already stored, without Kafka.

    \b
    Examples:
      moodwire run file:posts.csv --brand 'klm=klm' && moodwire console
    """
    import asyncio
    import time

    from moodwire.models.registry import Registry
    from moodwire.stream.monitor.console.server import build_console, serve_console
    from moodwire.stream.monitor.database import reading, store_path

    async def serve() -> None:
        async with serve_console(app, settings):
            await asyncio.Event().wait()

    store = store_path(state.data_dir)
    with reading(store):  # fails now, with the reason, if there is no store to show
        app = build_console(settings, store, dict, time.time, Registry(state.data_dir).serving)
    asyncio.run(serve())


COMMANDS = [monitor, console]
