"""A whole study: from a dated, labelled file to `results.json` and `plot.png`."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from moodwire.models.artifact import readable_json
from moodwire.models.selection import BEST_STRATEGY, Rows, Strategy, choose
from moodwire.posts.atomic import write_in_one_step
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.reader import read_labelled
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.progress import progress_bar
from moodwire.training.corpus import corpus_of
from moodwire.training.metrics import Confusion, confusion_of
from moodwire.training.study.draws import Draw, draw, periods_of
from moodwire.training.study.learners import CnnLearner, Learner, NGramLearner
from moodwire.training.study.results import NO_LABELS, WHOLE_POOL, Results, plot, summarise
from moodwire.training.study.settings import StudySettings

log = logging.getLogger(__name__)
_STRATEGIES: tuple[Strategy, ...] = (
    "random",
    "boundary",
    "feature-centroids",
    "probability-centroids",
)


def study_file(
    file: Path, model: Path, settings: StudySettings, read: ReadSettings, out: Path | None
) -> Results:
    if settings.budget >= settings.pool_size:
        raise MoodwireError("there is nothing to choose; make --budget less than --pool-size")
    rows = read_labelled(file, read)
    periods = periods_of(rows, settings)
    log.info("%s against %s", periods.base_name, ", ".join(periods.later))
    if out:
        out.mkdir(parents=True, exist_ok=True)

    # Drawn first, so that only these posts are read, and every classifier meets the same ones.
    random = np.random.default_rng(settings.seed)
    draws = [draw(periods, settings, random) for _ in range(settings.runs)]
    parts = [part for one in draws for part in (one.base, *one.tests.values(), *one.pools.values())]
    used = np.unique(np.concatenate(parts))
    for part in parts:
        part[:] = used.searchsorted(part)
    corpus = corpus_of([rows[row] for row in used])
    classes = corpus.classes
    if any(len(set(classes[one.base])) == 1 for one in draws):
        raise MoodwireError(
            f"a draw from {periods.base_name} has only one label; see --base-period and --base-size"
        )

    is_cnn = settings.classifier == "cnn"
    learner: Learner = CnnLearner(corpus, model) if is_cnn else NGramLearner(corpus, settings)
    runs: dict[str, dict[str, list[Confusion]]] = defaultdict(lambda: defaultdict(list))
    # The matrices are too small to gain from threads.
    with threadpool_limits(1), progress_bar() as bar:
        for one in bar.track(draws, description="Runs"):
            for line, period, answers in _run(learner, one, settings, random):
                runs[line][period].append(confusion_of(classes[one.tests[period]], answers))

    results = Results(file.name, periods.base_name, settings, summarise(runs))
    if out:
        write_in_one_step(out / "results.json", readable_json(results))
        write_in_one_step(out / "plot.png", plot(results))
    return results


def _run(
    learner: Learner, drawn: Draw, settings: StudySettings, random: np.random.Generator
) -> Iterator[tuple[str, str, Rows]]:
    """Each line's answers on each period's test set."""
    base = learner.taught(drawn.base, random)
    for period, pool in drawn.pools.items():
        seen = base.probabilities(pool), base.features(pool)
        lessons: dict[str, Rows] = {
            name: pool[choose(name, settings.budget, *seen, random)] for name in _STRATEGIES
        }
        lessons[WHOLE_POOL] = pool
        if settings.queue_line:
            lessons[BEST_STRATEGY] = pool[choose(BEST_STRATEGY, settings.budget, *seen, random)]
        test = drawn.tests[period]
        yield NO_LABELS, period, base.probabilities(test).argmax(axis=1)
        for line, rows in lessons.items():
            yield line, period, base.taught(rows, random).probabilities(test).argmax(axis=1)
