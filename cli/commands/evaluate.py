from pathlib import Path

import click
import msgspec

from moodwire.cli.commands.train import FILE
from moodwire.cli.settings import with_settings
from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.posts.files.settings import ReadSettings


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option(
    "--ignore-language", is_flag=True, help="Hide the file's language tags from the model."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with figures from 0 to 1.")
@with_settings(model=ModelSettings, read=ReadSettings, state=StateSettings)
def evaluate(
    files: tuple[Path, ...],
    ignore_language: bool,
    as_json: bool,
    model: ModelSettings,
    read: ReadSettings,
    state: StateSettings,
) -> None:
    """Measure a model on labelled posts, by language. A skipped post counts as wrong.

    \b
    Examples:
      moodwire evaluate labelled.csv
      moodwire evaluate labelled.jsonl --model my-model --ignore-language --json
    """
    from moodwire.models.predictor import Predictor
    from moodwire.models.registry import Registry
    from moodwire.training.evaluation import describe, evaluate_files

    predictor = Predictor(Registry(state.data_dir).resolve(model.model), model.device)
    evaluation = evaluate_files(predictor, files, read, ignore_language=ignore_language)
    if as_json:
        result = {"model": predictor.version, **msgspec.structs.asdict(evaluation)}
        click.echo(msgspec.json.encode(result))
    else:
        click.echo(f"Model {predictor.version}, {describe(evaluation)}", nl=False)


COMMANDS = [evaluate]
