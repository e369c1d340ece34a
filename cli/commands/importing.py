import logging
import sys
from pathlib import Path

import click

from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.reviews.settings import ReviewSettings
from moodwire.stream.settings.sources import XSettings

log = logging.getLogger(__name__)


@click.command("import")
@click.argument("sources", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The corpus to write, or to go on with.  "
    "[default: reviews.jsonl, or the id list's name with .corpus.jsonl]",
)
@click.option("--dry-run", is_flag=True, help="Only say what a list of ids would cost.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending.")
@with_settings(reviews=ReviewSettings, x=XSettings, read=ReadSettings, state=StateSettings)
def import_(
    sources: tuple[str, ...],
    out: Path | None,
    dry_run: bool,
    yes: bool,
    reviews: ReviewSettings,
    x: XSettings,
    read: ReadSettings,
    state: StateSettings,
) -> None:
    """Turn star-rated reviews, or a list of X's post ids with labels, into a labelled corpus.

    Reviews come from saved pages, folders of them, or URLs, and need schema.org markup. A URL's
    next pages are followed within its site, as far as robots.txt allows.

    An id list has lines of "ID": "LABEL", or is a CSV, TSV or xlsx table. The cost comes first.
    Each post found is one read from the daily budget, and a run that is stopped goes on where it
    was. Needs MOODWIRE_X_BEARER_TOKEN.

    \b
    Examples:
      moodwire import saved-pages/ --out reviews.jsonl
      moodwire import https://shop.example/reviews --star-labels 1=negative,5=positive
      moodwire import ids.tsv --dry-run
      moodwire import ids.tsv --out corpus.jsonl
    """
    from moodwire.posts.reviews.importing import holds_reviews

    lists = [source for source in sources if not holds_reviews(source)]
    if lists and len(sources) > 1:
        raise MoodwireError(f"{lists[0]} is no web page; import a list of ids by itself")
    if lists:
        _import_ids(Path(lists[0]), out, dry_run, yes, x, read, state)
    elif dry_run:
        raise MoodwireError("--dry-run prices a list of ids, and reviews cost nothing; drop it")
    else:
        _import_reviews(sources, out or Path("reviews.jsonl"), reviews)


def _import_reviews(sources: tuple[str, ...], out: Path, settings: ReviewSettings) -> None:
    import asyncio

    from moodwire.posts.reviews.importing import ReviewImport

    job = ReviewImport(settings, out)
    try:
        asyncio.run(job.run(sources))
    finally:
        # Also after Ctrl-C, so that the pages fetched so far are not lost.
        if summary := job.save():
            click.echo(summary)
    if job.problems:
        *others, last = job.problems
        for problem in others:
            log.error("%s", problem)
        raise MoodwireError(last)


def _import_ids(
    file: Path,
    out: Path | None,
    dry_run: bool,
    yes: bool,
    x: XSettings,
    read: ReadSettings,
    state: StateSettings,
) -> None:
    import asyncio

    from moodwire.stream.sources.base import Clock
    from moodwire.stream.sources.x.api import XApi
    from moodwire.stream.sources.x.budget import cost
    from moodwire.stream.sources.x.id_list import read_labels
    from moodwire.stream.sources.x.importing import CorpusImport

    if out and out.suffix.lower() != ".jsonl":
        raise MoodwireError(f"the corpus is JSON Lines; try --out {out.with_suffix('.jsonl')}")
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
