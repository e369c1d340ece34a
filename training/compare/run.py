"""A whole comparison: from the user's files to `results.json` and `report.html`."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from moodwire.models.artifact import read_manifest, readable_json
from moodwire.posts.atomic import write_in_one_step
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import LABELS
from moodwire.training.compare.experiment import Experiment
from moodwire.training.compare.lexicon import read_lexicon
from moodwire.training.compare.pipeline import Recipe, Resources
from moodwire.training.compare.report import html_report
from moodwire.training.compare.results import Comparison
from moodwire.training.compare.settings import CompareSettings
from moodwire.training.compare.splits import make_splits
from moodwire.training.corpus import read_corpus

log = logging.getLogger(__name__)


def compare_files(
    file: Path,
    test: Path | None,
    recipes: Mapping[str, Recipe],
    *,
    lexicons: Sequence[Path],
    model: Path,
    settings: CompareSettings,
    read: ReadSettings,
    out: Path | None,
) -> Comparison:
    lexicon = [term for path in lexicons for term in read_lexicon(path)]
    held = read_corpus([test], read) if test else None
    splits = make_splits(read_corpus([file], read), held, settings)
    comparison = Comparison(
        file=str(file),
        test=str(test) if test else None,
        folds=None if test else len(splits),
        training_posts=len(splits[0].training.classes),
        held_out_posts=sum(len(split.held.classes) for split in splits),
        labels=[LABELS[index] for index in np.unique(splits[0].training.classes)],
        lexicons=[path.name for path in lexicons],
        model=read_manifest(model).version,
        seed=settings.seed,
    )
    if out:
        out.mkdir(parents=True, exist_ok=True)
    experiment = Experiment(splits, Resources(settings.seed, lexicon, model), settings.ablate)
    # Idle threads spin, which would count as the recipe's CPU time.
    with threadpool_limits(1):
        for number, (name, recipe) in enumerate(recipes.items(), 1):
            log.info("recipe %d of %d: %s", number, len(recipes), name)
            tuned = recipe.with_usual_grid() if settings.grid_search else recipe
            comparison.recipes[name] = experiment.measure(name, tuned)
            # After each recipe, so that a run that is stopped keeps what it has found.
            if out:
                write_in_one_step(out / "results.json", readable_json(comparison))
                write_in_one_step(out / "report.html", html_report(comparison).encode())
    return comparison
