import logging
from pathlib import Path

import click

from moodwire.cli.brand_option import with_brands
from moodwire.cli.commands.train import FILE
from moodwire.cli.settings import with_settings
from moodwire.models.settings import StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.training.active.settings import RetrainSettings

log = logging.getLogger(__name__)


@click.command()
@click.argument("files", nargs=-1, type=FILE)
@click.option(
    "--validation",
    multiple=True,
    type=FILE,
    help="Labelled posts for the gate.  [default: those set aside, made up to a fifth]",
)
@click.option(
    "--unlabelled",
    multiple=True,
    type=FILE,
    help="More posts like the labelled ones, to spread the labels over.  "
    "[default: the newest stored posts, unless FILES are named]",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write a candidate that passes to this new folder, and do not promote it.",
)
@with_settings(settings=RetrainSettings, read=ReadSettings, state=StateSettings)
@with_brands
def retrain(
    files: tuple[Path, ...],
    validation: tuple[Path, ...],
    unlabelled: tuple[Path, ...],
    out: Path | None,
    brands: LiveBrands,
    settings: RetrainSettings,
    read: ReadSettings,
    state: StateSettings,
) -> None:
    """Fine-tune the serving model on new labels, and promote it if it is no worse.

    Takes the labels in FILES, or else those made in the console. Prints the new version; if the
    gate refuses the candidate, it says why and exits with status 1. With FILES, give it the
    workers' brands.

    \b
    Examples:
      moodwire retrain
      moodwire retrain --use-x-posts --brand 'klm=klm OR @klm_uk'
      moodwire retrain labelled.csv --unlabelled posts.csv
      moodwire retrain labelled.csv --validation checked.csv --out candidate
      moodwire models rollback
    """
    import tempfile
    from functools import partial

    from moodwire.models.predictor import Predictor
    from moodwire.models.registry import Registry
    from moodwire.stream.monitor.database import reading, store_path
    from moodwire.stream.monitor.known_brands import recall
    from moodwire.stream.monitor.labels.consensus import read_consensus
    from moodwire.stream.monitor.labels.review import posts_like_labelled
    from moodwire.training.active.lessons import (
        Lesson,
        part_lessons,
        read_lessons,
        usable_unlabelled,
    )
    from moodwire.training.active.retrain import has_learned, write_candidate
    from moodwire.training.corpus import read_posts
    from moodwire.training.destination import deliver

    if files:
        lessons = read_lessons(files, read, set_aside=False)
    else:
        agreed = read_consensus(state.data_dir)
        lessons = [Lesson(a.text, a.lang, a.source, a.label, a.set_aside) for a in agreed]
    if not lessons:
        raise MoodwireError(
            f"there are no labels in {state.data_dir}; label posts in the console, "
            "or name a labelled file"
        )
    lessons += read_lessons(validation, read, set_aside=True)
    hidden, posts = brands.current, read_posts(unlabelled, read)
    if not files:
        with reading(store_path(state.data_dir)) as db:
            hidden = hidden or recall(db)
            posts = posts if unlabelled else [*posts_like_labelled(db)]

    registry = Registry(state.data_dir)
    parent = registry.serving()
    serving = Predictor(parent, "cpu")
    learned, held = part_lessons(
        lessons, serving, hidden, use_x_posts=settings.use_x_posts, top_up=not validation
    )
    others = usable_unlabelled(
        posts, learned, held, serving, hidden, use_x_posts=settings.use_x_posts
    )
    build = partial(write_candidate, registry, parent, learned, held, others, settings.seed)
    if out:
        click.echo(deliver(build, out, registry))
    elif has_learned(parent, learned, others):
        log.info("the serving model has learned these labels already; nothing was changed")
        click.echo(serving.version)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            build(Path(scratch))
            if registry.serving() != parent:
                raise MoodwireError("another model was promoted meanwhile; retrain again")
            click.echo(registry.promote(Path(scratch)))
        log.info("promoted; to undo it: moodwire models rollback")


COMMANDS = [retrain]
