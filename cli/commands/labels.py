import sys
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwire.cli.commands.train import FILE
from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings

if TYPE_CHECKING:
    from moodwire.stream.monitor.labels.sheets import Sheet

_OUT = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A file, not standard output."
)
_OUTCOMES = {
    "new": "new",
    "changed": "changed",
    "unchanged": "already there",
    "outdated": "older than the stored label",
    "gone": "left out, as the platform deleted their posts",
    "rounded": "left out, as a spreadsheet rounded their ids and no stored post has their words "
    "(import the id column as text, or remove it)",
}


@click.group()
def labels() -> None:
    """Export, import and sum up people's labels. The console's Review page makes them too.

    \b
    Examples:
      moodwire labels status
      moodwire labels queue --count 200 --out anna.csv
      moodwire labels import anna.csv ben.csv
      moodwire labels export --out labels.csv
    """


@labels.command()
@click.option(
    "--rows",
    type=click.Choice(["votes", "training", "set-aside"]),
    default="votes",
    show_default=True,
    help="Every labeller's vote; or the consensus, on posts to train on or on those set aside.",
)
@_OUT
@with_settings(state=StateSettings)
def export(rows: str, out: Path | None, state: StateSettings) -> None:
    """Write the labels as CSV."""
    from moodwire.stream.monitor.database import reading, store_path
    from moodwire.stream.monitor.labels.sheets import consensus_sheet, votes_sheet

    with reading(store_path(state.data_dir)) as db:
        _write(votes_sheet(db) if rows == "votes" else consensus_sheet(db, rows != "training"), out)


@labels.command()
@click.option("--count", type=click.IntRange(1, 1000), default=100, show_default=True)
@click.option(
    "--strategy",
    metavar="NAME",
    help="uncertain-diverse, boundary, feature-centroids, probability-centroids or random.",
)
@click.option("--lang", metavar="CODE", help="Only posts in this language, such as nl.")
@click.option("--labeller", default="", metavar="NAME", help="Whose votes the labels will be.")
@_OUT
@with_settings(state=StateSettings)
def queue(
    count: int,
    strategy: str | None,
    lang: str | None,
    labeller: str,
    out: Path | None,
    state: StateSettings,
) -> None:
    """Write the posts most worth labelling as CSV, with an empty label column."""
    from moodwire.models.registry import Registry
    from moodwire.models.selection import BEST_STRATEGY, STRATEGIES, Strategy
    from moodwire.posts.files.cells import language_code
    from moodwire.stream.monitor.database import reading, store_path
    from moodwire.stream.monitor.labels.review import Request, Reviewer
    from moodwire.stream.monitor.labels.sheets import queue_sheet
    from moodwire.stream.monitor.labels.voting import labeller_named

    if out and out.exists():
        raise MoodwireError(f"{out} exists and may hold someone's labels; choose another --out")
    known: dict[str, Strategy] = {name: name for name in STRATEGIES}
    if strategy and strategy not in known:
        raise MoodwireError(f"no strategy {strategy!r}; --strategy is one of {', '.join(known)}")
    request = Request(
        labeller=labeller and labeller_named(labeller),
        count=count,
        strategy=known[strategy] if strategy else BEST_STRATEGY,
        lang=lang and (language_code(lang) or lang),
    )
    with reading(store_path(state.data_dir)) as db:
        items = Reviewer(Registry(state.data_dir).serving).queue(db, request)
    if not items:
        raise MoodwireError(
            "no stored post is left to label; only posts that name a brand are kept"
        )
    _write(queue_sheet(items, request.labeller), out)


@labels.command("import")
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option(
    "--labeller",
    metavar="NAME",
    help="Whose labels these are, where a row does not say.  [default: the file's name]",
)
@with_settings(read=ReadSettings, state=StateSettings)
def import_(
    files: tuple[Path, ...], labeller: str | None, read: ReadSettings, state: StateSettings
) -> None:
    """Add the labels in CSV files, or in any other labelled files."""
    from moodwire.posts.files.reader import read_labelled
    from moodwire.stream.monitor.database import explained, store_path
    from moodwire.stream.monitor.labels.sheets import import_rows
    from moodwire.stream.monitor.labels.voting import LONGEST_NAME
    from moodwire.stream.monitor.store import Store

    if not labeller and len({file.stem.lower() for file in files}) < len(set(files)):
        raise MoodwireError(
            "files of the same name would count as one person's, and replace each other's labels; "
            "import them one by one, each with its --labeller"
        )
    path = store_path(state.data_dir)
    for file in files:
        rows, name = read_labelled(file, read), labeller or file.stem[:LONGEST_NAME]
        with explained(path), closing(Store(path)) as store:
            try:
                outcomes = import_rows(store, rows, read, name, int(time.time()))
            except MoodwireError as error:
                raise MoodwireError(f"{file}, {error}") from None
        counts = ", ".join(f"{n:,} {_OUTCOMES[outcome]}" for outcome, n in outcomes.items())
        click.echo(f"{file}: {counts}")


@labels.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with figures from 0 to 1.")
@with_settings(state=StateSettings)
def status(as_json: bool, state: StateSettings) -> None:
    """Show the number of labels, the labellers' agreement and the model's live accuracy."""
    from msgspec.structs import asdict

    from moodwire.models.registry import Registry
    from moodwire.posts.record import encode
    from moodwire.stream.monitor.database import reading, store_path
    from moodwire.stream.monitor.labels.consensus import standing
    from moodwire.stream.monitor.labels.review import Reviewer

    with reading(store_path(state.data_dir)) as db:
        stand = standing(db)
        accuracy = Reviewer(Registry(state.data_dir).serving).accuracy(db)
    if as_json:
        click.echo(encode(asdict(stand) | {"accuracy": accuracy}))
        return
    people = ", ".join(f"{name} {votes:,}" for name, votes in stand.labellers.items())
    click.echo(f"Labelled posts: {stand.posts:,} ({stand.set_aside:,} set aside)")
    click.echo(f"Labellers: {people or 'none yet'}")
    click.echo(f"Ties: {stand.ties:,}")
    if stand.agreement is not None:
        alpha = "" if stand.alpha is None else f", Krippendorff's alpha {stand.alpha:.2f}"
        click.echo(f"Agreement: {stand.agreement:.0%} on {stand.shared:,} shared posts{alpha}")
    if accuracy:
        low, high = accuracy.interval
        click.echo(
            f"Live accuracy: {accuracy.share:.0%} on {accuracy.posts:,} random posts "
            f"(95% interval {low:.0%} to {high:.0%})"
        )


def _write(sheet: "Sheet", out: Path | None) -> None:
    import io

    from moodwire.posts.atomic import write_in_one_step
    from moodwire.stream.monitor.labels.sheets import write_sheet

    if out is None or str(out) == "-":
        write_sheet(sheet, sys.stdout.buffer)
    elif out.suffix.lower() != ".csv":
        raise MoodwireError("labels are written as CSV; let --out end in .csv")
    else:
        write_sheet(sheet, content := io.BytesIO())
        write_in_one_step(out, content.getvalue())


COMMANDS = [labels]
