"""Learning curves: what the shipped model gains from N labels of a file, by strategy.

Each run halves the file into a pool and a test set. The pool stands for the store: labels are
chosen from it a batch at a time, as the review queue does, and the model is tuned once on them and
on the rest of the pool without its labels, as `moodwire retrain` does. The models are thrown away.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from moodwire.models.artifact import read_model
from moodwire.models.near_duplicates import first_alike
from moodwire.models.registry import SHIPPED
from moodwire.models.selection import BEST_STRATEGY, STRATEGIES, choose_next
from moodwire.posts.files.settings import ReadSettings
from moodwire.training.active.tuner import Tuner, take
from moodwire.training.corpus import read_corpus
from moodwire.training.metrics import confusion_of, macro_f1

# The queue's figures, less the fifth that it keeps for measuring.
STORED, CANDIDATES, BATCH, GUIDES = 4000, 1600, 16, 500


def score(model, posts, classes):
    return 100 * float(macro_f1(confusion_of(classes, model.predict(posts).argmax(axis=1))))


def label(strategy, count, seen, classes, pool, random):
    """Rows in the order that a labeller would meet them. Only their classes are looked at."""
    chosen = np.empty(0, np.intp)
    while len(chosen) < min(count, len(pool)):
        guides = chosen[-GUIDES:]
        candidates = random.permutation(np.setdiff1d(pool, chosen))[:CANDIDATES]
        views = (view[np.concatenate([guides, candidates])] for view in seen)
        rows = choose_next(strategy, BATCH, *views, classes[guides], random)
        chosen = np.concatenate([chosen, candidates[rows]])
    return chosen


def measure(arguments):
    """Each run's change in macro F1, on the test half and elsewhere, by strategy and size."""
    tuner = Tuner(read_model(SHIPPED)[1])
    corpus = read_corpus([arguments.file], ReadSettings(label_map=arguments.label_map))
    other = read_corpus([arguments.other], ReadSettings())
    posts, classes = tuner.encode(corpus.texts), corpus.classes
    seen = tuner.engine.predict(posts), tuner.engine.features(posts)
    elsewhere = tuner.encode(other.texts), other.classes
    groups, changes = first_alike(corpus.texts), defaultdict(list)
    for run in range(arguments.runs):
        random = np.random.default_rng(run)
        # Near-duplicates stay in one half, and the pool offers each of them once.
        in_pool = (random.random(len(corpus)) < 0.5)[groups]
        pool = np.flatnonzero(in_pool & (groups == np.arange(len(corpus))))
        pool = random.permutation(pool)[:STORED]
        test = take(posts, np.flatnonzero(~in_pool)), classes[~in_pool]
        before = np.array([score(tuner.engine, *test), score(tuner.engine, *elsewhere)])
        print(f"run {run + 1}: before, {before[0]:.1f} on the test half, {before[1]:.1f} elsewhere")
        for strategy in arguments.strategies:
            chosen = label(strategy, max(arguments.sizes), seen, classes, pool, random)
            for size in arguments.sizes:
                rows = chosen[:size]
                rest = None if arguments.alone else take(posts, np.setdiff1d(pool, rows))
                tuned = tuner.tune(take(posts, rows), classes[rows], random, rest)
                after = [score(tuned, *test), score(tuned, *elsewhere)]
                changes[strategy, size].append(after - before)
    return changes


def plot(changes, arguments):
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    files = (arguments.file, arguments.other)
    for column, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for strategy in arguments.strategies:
            runs = np.array([changes[strategy, size] for size in arguments.sizes])[..., column]
            axes.plot(arguments.sizes, runs.mean(axis=1), "o-", label=strategy)
            axes.fill_between(arguments.sizes, runs.min(axis=1), runs.max(axis=1), alpha=0.15)
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(title=files[column].name.partition(".")[0], xlabel="Labels", xscale="log")
        axes.set_xticks(arguments.sizes, arguments.sizes)
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Change in macro F1, points")
    axes.legend(frameon=False)
    figure.savefig(arguments.plot, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="labelled posts of a domain new to the model")
    parser.add_argument("other", type=Path, help="labelled posts that it must not forget")
    parser.add_argument("--label-map")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 100, 200, 400, 800])
    parser.add_argument(
        "--strategies", nargs="+", choices=STRATEGIES, default=["random", BEST_STRATEGY]
    )
    parser.add_argument("--alone", action="store_true", help="tune without unlabelled posts")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        changes = measure(arguments)
    print("Change in macro F1 on the test half, and elsewhere: mean ± standard deviation")
    for (strategy, size), runs in changes.items():
        pairs = zip(np.mean(runs, axis=0), np.std(runs, axis=0), strict=True)
        print(f"{strategy:<22}{size:>6}", *(f"{mean:+8.1f} ± {sd:.1f}" for mean, sd in pairs))
    if arguments.plot:
        plot(changes, arguments)


if __name__ == "__main__":
    main()
