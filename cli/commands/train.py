import logging
from pathlib import Path

import click

from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.files.settings import ReadSettings
from moodwire.training.settings import NetworkSettings, TrainSettings

log = logging.getLogger(__name__)
FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
_VALIDATION_SHARE = 0.1
_FEWEST_POSTS_PER_CLASS = 3
_FEW_POSTS = 2_000

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the model to this new folder, not to the registry.",
)


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@out_option
@click.option("--unlabelled", multiple=True, type=FILE, help="More text for word2vec; repeatable.")
@click.option(
    "--validation",
    multiple=True,
    type=FILE,
    help="Labelled posts to stop and calibrate on.  [default: a tenth of FILES]",
)
@with_settings(
    network=NetworkSettings, settings=TrainSettings, read=ReadSettings, state=StateSettings
)
def train(
    files: tuple[Path, ...],
    out: Path | None,
    unlabelled: tuple[Path, ...],
    validation: tuple[Path, ...],
    network: NetworkSettings,
    settings: TrainSettings,
    read: ReadSettings,
    state: StateSettings,
) -> None:
    """Train a CNN on labelled posts, and print its version. It serves once promoted.

    \b
    Examples:
      moodwire train labelled.csv
      moodwire train tweets.pos tweets.neg --embeddings static --out my-model
      moodwire train labelled.jsonl --unlabelled more.jsonl.gz --epochs 4 --seed 7
    """
    from moodwire.models.engines import prepare_backend
    from moodwire.models.registry import Registry
    from moodwire.training.corpus import read_corpus, read_posts, with_classes
    from moodwire.training.destination import deliver
    from moodwire.training.evaluation import describe

    def build(folder: Path) -> None:
        training = with_classes(read_corpus(files, read), settings.classes, _FEWEST_POSTS_PER_CLASS)
        classes = len(set(training.classes))
        if validation:
            held = with_classes(read_corpus(validation, read), classes, 1, "--validation")
        else:
            training, held = training.split(_VALIDATION_SHARE, network.seed)
            # A text that stands under several labels takes all its rows along.
            with_classes(training, classes, 1, "beside those kept for validation, training")
        if len(training) < _FEW_POSTS:
            log.warning(
                "%d posts are few to start from nothing; moodwire retrain will do better with them",
                len(training),
            )
        more = [post.text for post in read_posts(unlabelled, read)]

        prepare_backend()
        from moodwire.training.cnn import train_cnn, write_with_report
        from moodwire.training.train import plan_from_corpus

        plan = plan_from_corpus(training, more, network, settings, state.data_dir / "cache")
        model, history = train_cnn(plan, training, held)
        facts = {
            "files": [path.name for path in files],
            "labelled_posts": len(training),
            "unlabelled_posts": len(more),
            "embeddings": settings.embeddings,
            "network": network,
            "epochs": history,
        }
        report = describe(write_with_report(model, folder, held, facts))
        click.echo(f"On the validation set: {report}", err=True)

    click.echo(deliver(build, out, Registry(state.data_dir)))


COMMANDS = [train]
