import logging
import sys
from pathlib import Path

import click

from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.files.settings import ReadSettings
from moodwire.stream.settings.sources import XSettings

log = logging.getLogger(__name__)


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The corpus to write, or to go on with.  [default: FILE's name with .corpus.jsonl]",
)
@click.option("--dry-run", is_flag=True, help="Only say what it would cost.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending.")
@with_settings(x=XSettings, read=ReadSettings, state=StateSettings)
def import_(
    file: Path,
    out: Path | None,
    dry_run: bool,
    yes: bool,
    x: XSettings,
    read: ReadSettings,
    state: StateSettings,
) -> None:
    """Turn a list of X's post ids with labels into a labelled corpus.

    FILE has lines of "ID": "LABEL", or is a CSV, TSV or xlsx table. The cost comes first. Each post
    found is one read from the daily budget, and a run that is stopped goes on where it was. Needs
    MOODWIRE_X_BEARER_TOKEN.

    \b
    Examples:
      moodwire import ids.tsv --dry-run
      moodwire import ids.tsv --out corpus.jsonl
    """
    import asyncio

    from moodwire.stream.sources.base import Clock
    from moodwire.stream.sources.x.api import XApi
    from moodwire.stream.sources.x.budget import cost
    from moodwire.stream.sources.x.id_list import read_labels
    from moodwire.stream.sources.x.importing import CorpusImport

    job = CorpusImport(read_labels(file, read), out or Path(f"{file.stem}.corpus.jsonl"))
    price = f"{len(job.to_do):,} ids to look up, which costs at most {cost(len(job.to_do))}"
    click.echo(price, err=not dry_run)
    if dry_run:
        return
    if job.to_do:
        api = XApi(x, state.data_dir, Clock())
        log.info("X budget: %s", api.budget)
        if sys.stdin.isatty() and not yes:
            click.confirm("Go on?", abort=True, err=True)
        asyncio.run(job.run(api))
    click.echo(job.summary())


COMMANDS = [import_]
