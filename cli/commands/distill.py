from collections import defaultdict
from pathlib import Path

import click

from moodwire.cli.commands.train import FILE, out_option
from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.files.settings import ReadSettings


@click.command()
@click.argument("recipe_file", metavar="[RECIPE]", required=False, type=FILE)
@click.option(
    "--corpora",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that the recipe's file names start from.  [default: the recipe's own]",
)
@out_option
@with_settings(state=StateSettings)
def distill(
    recipe_file: Path | None, corpora: Path | None, out: Path | None, state: StateSettings
) -> None:
    """Train a CNN on a transformer's labels, and print its version.

    With no RECIPE, this rebuilds the shipped model. A stopped run goes on where it was.

    \b
    Examples:
      moodwire distill my-recipe.toml
      moodwire distill --corpora ../shared/data --out rebuilt
    """
    from moodwire.models.engines import prepare_backend
    from moodwire.models.registry import Registry
    from moodwire.training.destination import deliver
    from moodwire.training.distill.recipe import SHIPPED_RECIPE, read_recipe
    from moodwire.training.evaluation import describe

    if not (start := corpora or (recipe_file and recipe_file.parent)):
        raise click.UsageError("name a RECIPE, or the shipped model's corpora with --corpora DIR")
    recipe = read_recipe(recipe_file or SHIPPED_RECIPE)

    def build(folder: Path) -> None:
        prepare_backend()
        from moodwire.training.distill import student

        report = describe(student.distill(recipe, start, state.data_dir / "cache", folder))
        click.echo(f"On the validation set: {report}", err=True)

    click.echo(deliver(build, out, Registry(state.data_dir)))


@click.command("learn-languages", hidden=True)
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
def learn_languages(files: tuple[Path, ...], out: Path) -> None:
    """Rebuild the package's language table from posts that have language tags."""
    from moodwire.training.corpus import read_posts
    from moodwire.training.languages import build_language_table

    texts = defaultdict(list)
    for post in read_posts(files, ReadSettings()):
        if post.lang:
            texts[post.lang].append(post.text)
    build_language_table(texts, out)


COMMANDS = [distill, learn_languages]
