import logging
import re
import time
from datetime import datetime
from pathlib import Path

import click

from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import OutputSettings
from moodwire.posts.record import with_zone
from moodwire.stream.monitor.counts import CATEGORIES, Category

log = logging.getLogger(__name__)

_SECONDS = {"m": 60, "h": 3600, "d": 86_400}


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,6})([mhd])", text):
        return time.time() - int(ago[1]) * _SECONDS[ago[2]]
    try:
        moment = with_zone(datetime.fromisoformat(text))
    except ValueError:
        raise click.BadParameter("write it as 2027-01-31, 2027-01-31T09:00, 24h or 7d") from None
    return moment.timestamp() if moment else None


@click.command()
@click.option(
    "--brand", "brands", multiple=True, metavar="NAME", help="Repeatable.  [default: all]"
)
@click.option(
    "--label",
    "categories",
    multiple=True,
    type=click.Choice(CATEGORIES, case_sensitive=False),
    help="As the console counts them, with reposts and copies apart. Repeatable.",
)
@click.option("--since", metavar="TIME", callback=_moment, help="From this time; UTC by default.")
@click.option("--until", metavar="TIME", callback=_moment, help="Up to, not including, this time.")
@click.option("--search", default="", metavar="WORDS", help="Posts that hold all of these words.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A file, not standard output."
)
@with_settings(output=OutputSettings, state=StateSettings)
def export(
    brands: tuple[str, ...],
    categories: tuple[Category, ...],
    since: float | None,
    until: float | None,
    search: str,
    out: Path | None,
    output: OutputSettings,
    state: StateSettings,
) -> None:
    """Write the monitor's stored posts as CSV or JSON Lines.

    \b
    Examples:
      moodwire export --out posts.csv
      moodwire export --brand klm --label negative --since 24h
      moodwire export --search "lost luggage" --since 2027-01-01 --until 2027-02-01 --format csv
    """
    from moodwire.posts.files.output import open_output
    from moodwire.stream.monitor import queries
    from moodwire.stream.monitor.database import reading, store_path
    from moodwire.stream.monitor.export import write_posts

    end = queries.END_OF_TIME if until is None else int(until)
    if since is not None and since >= end:
        raise MoodwireError("--since is not before --until, which is itself left out; move one")
    store = store_path(state.data_dir)
    with reading(store) as db:
        names = queries.choose_brands(db, brands)
        selection = queries.Selection(names, int(since or 0), end, categories or CATEGORIES, search)
        with open_output(out, output, [store]) as opened:
            log.info("Posts exported: %d", write_posts(db, selection, opened))


COMMANDS = [export]
