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
from moodwire.posts.record import LABELS, Post, encode_lines

if TYPE_CHECKING:
    from moodwire.models.classifier import Classifier
    from moodwire.posts.files.output import Output
    from moodwire.posts.files.reader import Batch

log = logging.getLogger(__name__)
_COUNTED = (*LABELS, "skipped", "matching a brand", "bad rows")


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
                counts.update(_write_scored(batch.posts, classifier, results, only_matches))
                counts["bad rows"] += len(batch.bad)
    except BrokenPipeError:
        # The reader has seen enough. Python would otherwise fail again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    parts = "".join(f", {name}: {counts[name]:,}" for name in _COUNTED if counts[name])
    log.info("Posts: %s%s", f"{counts['posts']:,}", parts)


def _write_scored(
    posts: list[Post], classifier: "Classifier", results: "Output", only_matches: bool
) -> Counter[str]:
    from moodwire.models.classifier import pack
    from moodwire.models.result_lines import result_lines

    counts = Counter(posts=len(posts))
    for part in pack(posts):
        verdicts = classifier.judge(part)
        if results.takes_lines and not only_matches:
            results.write_lines(result_lines(encode_lines(posts[part.rows]), verdicts).text.data)
        else:
            records = verdicts.records(posts[part.rows])
            results.write([record for record in records if record.brands or not only_matches])
        for (_, verdict), count in verdicts.tally().items():
            counts[verdict if verdict in LABELS else "skipped"] += count
        counts["matching a brand"] += len(set(verdicts.matches[:, 0].tolist()))
    return counts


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
