from pathlib import Path

import click

from moodwire.cli.commands.train import FILE
from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.files.settings import ReadSettings
from moodwire.training.study.settings import StudySettings


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write results.json and plot.png to this folder.",
)
@click.option("--model", help="For cnn: the folder or version to start from.  [default: serving]")
@with_settings(settings=StudySettings, read=ReadSettings, state=StateSettings)
def study(
    file: Path,
    out: Path | None,
    model: str | None,
    settings: StudySettings,
    read: ReadSettings,
    state: StateSettings,
) -> None:
    """Measure, on dated and labelled posts, what a few chosen labels a year are worth.

    A classifier learns from a base period. For each later one it is tested with no new labels,
    with 50 random ones, with 50 by each of three strategies, and with the whole pool of 200.

    \b
    Examples:
      moodwire study labelled.csv --runs 100 --out study
      moodwire study labelled.csv --classifier random-forest --analyzer char --ngrams 3 --runs 10
      moodwire study labelled.csv --period quarter --base-period 2026-Q1
    """
    from moodwire.models.registry import Registry
    from moodwire.training.study.results import table
    from moodwire.training.study.run import study_file

    folder = Registry(state.data_dir).resolve(model)
    click.echo(table(study_file(file, folder, settings, read, out)), nl=False)


COMMANDS = [study]
