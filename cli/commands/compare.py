import logging
from pathlib import Path

import click

from moodwire.cli.commands.train import FILE
from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.training.compare.settings import CompareSettings

log = logging.getLogger(__name__)
_USUAL_RECIPES = ("cnn", "ngram", "ngram-lex-enc", "char-ngram", "tfidf-logreg", "word2vec-gbt")


@click.command()
@click.argument("file", required=False, type=FILE)
@click.option("--test", type=FILE, help="Labelled posts to measure on.  [default: cross-validate]")
@click.option(
    "--recipe",
    "names",
    multiple=True,
    metavar="NAME",
    help=f"A recipe, or a family such as grid; repeatable.  [default: {', '.join(_USUAL_RECIPES)}]",
)
@click.option(
    "--recipes", "books", multiple=True, type=FILE, help="A TOML file of more recipes; repeatable."
)
@click.option(
    "--lexicon",
    "lexicons",
    multiple=True,
    type=FILE,
    help="An NRC, VADER or AFINN lexicon; repeatable.  [default: learn one]",
)
@click.option(
    "--model", help="A model folder or version for the recipe cnn.  [default: what serves]"
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write results.json and report.html to this folder.",
)
@click.option("--json", "print_json", is_flag=True, help="Print JSON, with figures from 0 to 1.")
@click.option("--list", "only_list", is_flag=True, help="Only list the recipes.")
@with_settings(settings=CompareSettings, read=ReadSettings, state=StateSettings)
def compare(
    file: Path | None,
    test: Path | None,
    names: tuple[str, ...],
    books: tuple[Path, ...],
    lexicons: tuple[Path, ...],
    model: str | None,
    out: Path | None,
    print_json: bool,
    only_list: bool,
    settings: CompareSettings,
    read: ReadSettings,
    state: StateSettings,
) -> None:
    """Measure classic methods beside the CNN on labelled posts.

    If a recipe fails, the others still run, and the exit status is 1.

    \b
    Examples:
      moodwire compare labelled.csv --out comparison
      moodwire compare train.csv --test test.csv --recipe ngram --recipe cnn
      moodwire compare labelled.csv --recipe tfidf-logreg --ablate --folds 10
      moodwire compare labelled.csv --recipes mine.toml --recipe stemmed --grid-search
    """
    from moodwire.models.artifact import readable_json
    from moodwire.models.registry import Registry
    from moodwire.training.compare.recipes import choose, load_recipes
    from moodwire.training.compare.run import compare_files
    from moodwire.training.compare.tables import describe, printable

    recipes = load_recipes(books)
    if only_list:
        for name, recipe in recipes.items():
            click.echo(printable(f"{name:<28} {recipe.description}"))
        return
    if file is None:
        raise click.UsageError("name a FILE of labelled posts, as in: moodwire compare posts.csv")
    built_in = load_recipes()
    own = [name for name, recipe in recipes.items() if recipe != built_in.get(name)]
    comparison = compare_files(
        file,
        test,
        choose(recipes, names or [*_USUAL_RECIPES, *own]),
        lexicons=lexicons,
        model=Registry(state.data_dir).resolve(model),
        settings=settings,
        read=read,
        out=out,
    )
    click.echo(readable_json(comparison) if print_json else describe(comparison), nl=False)
    if out:
        log.info("the report is %s", out / "report.html")
    if failed := comparison.failures:
        raise MoodwireError(f"{', '.join(failed)} failed; the reasons are above")


COMMANDS = [compare]
