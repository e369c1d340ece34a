from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from moodwire.cli.brand_option import with_brands
from moodwire.cli.settings import with_settings
from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.files.settings import ReadSettings
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.settings.metrics import MetricsSettings
from moodwire.stream.settings.monitor import MonitorSettings
from moodwire.stream.settings.sources import SourceSettings
from moodwire.stream.settings.worker import WorkerSettings

_GROUPS: dict[str, type[Struct]] = {
    "model": ModelSettings,
    "state": StateSettings,
    "monitor": MonitorSettings,
    "metrics": MetricsSettings,
}
_out_option = click.option(
    "--out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Also write the results to a .jsonl or .csv file, optionally .gz; - is standard output.",
)


@click.command()
@click.argument("names", metavar="SOURCE...", nargs=-1, required=True)
@_out_option
@with_settings(
    sources=SourceSettings, read=ReadSettings, **_GROUPS, worker=WorkerSettings, kafka=KafkaSettings
)
@with_brands
def run(**plan: Any) -> None:
    """Run the whole system on real sources.

    A SOURCE is x, x-search, bluesky, mastodon or file:PATH. Without --broker it brings its own.
    With files only, it ends when all is scored; Ctrl-C finishes the posts under way.

    \b
    Examples:
      moodwire run bluesky --brand 'klm=klm OR "royal dutch airlines"'
      moodwire run file:posts.jsonl.gz --out scored.jsonl
      moodwire run x --brand 'klm=klm lang:nl' --broker localhost:9092
    """
    _run(**plan)


@click.command()
@_out_option
@with_settings(**_GROUPS)
def demo(monitor: MonitorSettings, **plan: Any) -> None:
    """Run the whole system on made-up posts.

    It needs no account, network or Docker. It keeps nothing, and never writes to your own broker,
    store or webhook.

    \b
    Examples:
      moodwire demo
      moodwire demo --out scored.jsonl
    """
    from tempfile import TemporaryDirectory

    from moodwire.stream.sources.demo import DEMO_BRANDS

    with TemporaryDirectory(prefix="moodwire-demo-") as scratch:
        _run(
            names=["demo"],
            brands=LiveBrands(lambda: DEMO_BRANDS),
            monitor=replace(monitor, webhook_url=None),
            scratch=Path(scratch),
            **plan,
        )


def _run(**plan: Any) -> None:
    from moodwire.stream.worker.process import run_process

    async def serve() -> None:
        from moodwire.stream.system.run import Plan, System

        await System(Plan(**plan)).run()

    run_process(serve())


COMMANDS = [run, demo]
