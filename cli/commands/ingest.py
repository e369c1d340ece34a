import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import asdict

from moodwire.cli.brand_option import with_brands
from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.files.settings import ReadSettings
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.settings.metrics import INGEST_PORT, MetricsSettings
from moodwire.stream.settings.sources import SourceSettings, XSettings

log = logging.getLogger(__name__)

_GROUPS: dict[str, type[Struct]] = {
    "kafka": KafkaSettings,
    "read": ReadSettings,
    "metrics": MetricsSettings,
    "state": StateSettings,
}


@click.command()
@click.argument("names", metavar="SOURCE...", nargs=-1, required=True)
@with_settings(sources=SourceSettings, **_GROUPS)
@with_brands
def ingest(names: tuple[str, ...], **settings: Any) -> None:
    """Read sources into the topic tweets.raw.

    A SOURCE is x, x-search, bluesky, mastodon, demo or file:PATH. With files only, it ends when
    all is delivered. X needs MOODWIRE_X_BEARER_TOKEN, and Mastodon MOODWIRE_MASTODON_TOKEN.

    \b
    Examples:
      moodwire ingest bluesky --broker localhost:9092 --brand 'klm=klm OR @klm'
      moodwire ingest x --broker localhost:9092 --brand 'klm=klm lang:nl' --x-daily-budget 2000
      moodwire ingest file:posts.jsonl.gz --broker localhost:9092 --rate 500
    """
    _ingest(names, **settings)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_settings(x=XSettings, **_GROUPS)
def recheck(file: Path, x: XSettings, **settings: Any) -> None:
    """Find which posts X has withdrawn, and send their ids to tweets.deleted.

    X's stream reports no deletes, so run this on the ids that you keep: one a line, or in a
    file's id column. Each post that still exists costs one read from the daily budget. A run that
    is stopped goes on where it was.

    \b
    Examples:
      moodwire recheck ids.txt --broker localhost:9092
      moodwire run x-recheck:ids.txt     (the same, on the embedded broker)
    """
    _ingest([f"x-recheck:{file}"], SourceSettings(**asdict(x)), LiveBrands(dict), **settings)


def _ingest(
    names: Sequence[str],
    sources: SourceSettings,
    brands: LiveBrands,
    kafka: KafkaSettings,
    read: ReadSettings,
    metrics: MetricsSettings,
    state: StateSettings,
) -> None:
    import asyncio

    from prometheus_client import CollectorRegistry

    from moodwire.posts.progress import progress_bar
    from moodwire.stream.ingest import Ingest
    from moodwire.stream.kafka import connect
    from moodwire.stream.metrics_server import serve_metrics
    from moodwire.stream.publisher import Publisher
    from moodwire.stream.signals import stop_on_signals
    from moodwire.stream.tasks import until_first_ends

    registry = CollectorRegistry()
    part = Ingest(
        names,
        settings=sources,
        read=read,
        brands=brands,
        data_dir=state.data_dir,
        registry=registry,
    )

    async def show_progress() -> None:
        with progress_bar() as bar:
            task = bar.add_task("Reading", visible=False)
            while True:
                share = part.progress
                bar.update(task, completed=100 * (share or 0), visible=share is not None)
                await asyncio.sleep(0.2)

    async def run() -> None:
        async with (
            serve_metrics(metrics, registry, part.health, INGEST_PORT),
            Publisher(await connect(kafka)) as publisher,
        ):
            await until_first_ends(part.run(publisher, stop_on_signals()), show_progress())

    asyncio.run(run())
    for kind in dict.fromkeys(name.partition(":")[0] for name in names):
        posts, deletions = (
            registry.get_sample_value(f"moodwire_source_{what}_total", {"source": kind})
            for what in ("posts", "deletions")
        )
        log.info("%s: delivered %d posts and %d deletions", kind, posts, deletions)


COMMANDS = [ingest, recheck]
