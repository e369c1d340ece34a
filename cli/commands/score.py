import gc
import logging
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli.brand_option import with_brands
from moodwire.cli.settings import with_settings
from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import OutputSettings, ReadSettings

if TYPE_CHECKING:
    from moodwire.models.classifier import Classifier
    from moodwire.posts.files.reader import Batch

log = logging.getLogger(__name__)


@click.command()
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="A .jsonl or .csv file, optionally .gz, instead of standard output.",
)
@click.option("--only-matches", is_flag=True, help="Write only the posts that match a brand.")
@with_settings(output=OutputSettings, read=ReadSettings, model=ModelSettings, state=StateSettings)
@with_brands
def score(
    files: tuple[str, ...],
    out: Path | None,
    only_matches: bool,
    output: OutputSettings,
    read: ReadSettings,
    model: ModelSettings,
    state: StateSettings,
    brands: LiveBrands,
) -> None:
    """Score the posts in a file, without Kafka.

    FILE is JSON Lines, JSON, CSV, TSV, xlsx or plain text, optionally gzipped; - is standard
    input. A bad row is reported with its line, and the rest are scored.

    \b
    Examples:
      echo "I love it" | moodwire score -
      moodwire score posts.jsonl.gz --out scored.jsonl
      moodwire score survey.xlsx --text-column Answer --out scored.csv --split-by-language
      moodwire score posts.csv --brand 'klm=klm -jobs' --only-matches
    """
    from moodwire.posts.files.output import open_output

    if only_matches and not brands.current:
        raise MoodwireError("--only-matches needs a brand; add --brand 'NAME=QUERY'")
    counts = Counter[str]()
    try:
        with open_output(out, output, inputs=files) as results:
            classifier = _load(model, state, brands)
            show_bar = sys.stderr.isatty() and (out is not None or not sys.stdout.isatty())
            for batch in _batches(files, read, show_bar):
                records = classifier.score(batch.posts)
                matches = [record for record in records if record.brands]
                if kept := matches if only_matches else records:
                    results.write(kept)
                counts.update([record.label or "skipped" for record in records])
                counts.update({"matching a brand": len(matches), "bad rows": len(batch.bad)})
                counts.update(posts=len(records))
    except BrokenPipeError:
        # The reader has seen enough. Python would otherwise fail again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    posts = counts.pop("posts", 0)
    parts = "".join(f", {name}: {count:,}" for name, count in counts.items() if count)
    log.info("Posts: %s%s", f"{posts:,}", parts)


def _load(model: ModelSettings, state: StateSettings, brands: LiveBrands) -> "Classifier":
    # What loads here lives until the exit, and searching it for garbage is a fifth of a short run.
    gc.disable()
    try:
        from moodwire.models.classifier import Classifier
        from moodwire.models.engines import start_numba_lightly

        start_numba_lightly()
        return Classifier(
            model.model, brands=brands.current, device=model.device, data_dir=state.data_dir
        )
    finally:
        gc.freeze()
        gc.enable()


def _batches(files: tuple[str, ...], read: ReadSettings, show_bar: bool) -> Iterator["Batch"]:
    from moodwire.posts.files.reader import read_batches

    if not show_bar:
        for file in files:
            yield from read_batches(file, read)
        return

    from moodwire.posts.progress import progress_bar

    with progress_bar() as bar:
        task = bar.add_task("Scoring", total=None if "-" in files else len(files))
        for done, file in enumerate(files):
            for batch in read_batches(file, read):
                yield batch
                bar.update(task, completed=done + (batch.progress or 0))


COMMANDS = [score]
