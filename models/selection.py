"""Which posts are most worth labelling: for the live review queue and for the study alike."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from moodwire.models.correction import corrected
from moodwire.models.weights import Floats

Strategy = Literal[
    "random", "boundary", "feature-centroids", "probability-centroids", "uncertain-diverse"
]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
BEST_STRATEGY: Strategy = "uncertain-diverse"

Rows = NDArray[np.intp]

_ROUNDS = 8
# "uncertain-diverse" clusters this many uncertain posts for each one that it chooses.
_SHORTLIST = 5


def choose(
    strategy: Strategy,
    count: int,
    probabilities: Floats,
    features: Floats,
    random: np.random.Generator,
) -> Rows:
    """`count` different rows, or all if there are fewer, the most useful first."""
    count = min(count, len(probabilities))
    if count <= 0:
        return np.empty(0, np.intp)
    if strategy == "random":
        return random.permutation(len(probabilities))[:count]
    if strategy == "probability-centroids":
        return _nearest_centroids(probabilities, count, random)
    if strategy == "feature-centroids":
        return _nearest_centroids(_directions(features), count, random)
    ranked = np.sort(probabilities, axis=1)
    nearest = np.argsort(ranked[:, -1] - ranked[:, -2], kind="stable")
    if strategy == "boundary":
        return nearest[:count]
    shortlist = nearest[: count * _SHORTLIST]
    return shortlist[_nearest_centroids(_directions(features[shortlist]), count, random)]


def choose_next(
    strategy: Strategy,
    count: int,
    probabilities: Floats,
    features: Floats,
    classes: Rows,
    random: np.random.Generator,
) -> Rows:
    """As `choose`, by what the labels so far have taught, so that no doubt is settled twice.

    The first rows are the posts that have these `classes`. The result counts from after them.
    """
    known = len(classes)
    better = corrected(probabilities, features, classes)
    return choose(strategy, count, better[known:], features[known:], random)


def _directions(features: Floats) -> Floats:
    """Unit rows, or the clusters would tell only how long the posts are."""
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    return np.asarray(features / np.maximum(lengths, 1e-9))


def _nearest_centroids(points: Floats, count: int, random: np.random.Generator) -> Rows:
    """The post nearest each centroid of k-means, the largest cluster's first."""
    points = np.asarray(points - points.mean(axis=0), np.float32)
    centroids = points[random.permutation(len(points))[:count]]
    lengths = np.einsum("ij,ij->i", points, points)
    clusters = np.full(len(points), -1)
    for _ in range(_ROUNDS):
        distances = np.einsum("ij,ij->i", centroids, centroids)[:, None] - 2 * centroids @ points.T
        previous, clusters = clusters, distances.argmin(axis=0)
        members = (clusters == np.arange(count)[:, None]).astype(np.float32)
        sizes = members.sum(axis=1)
        if np.array_equal(previous, clusters):
            break
        filled = sizes > 0
        centroids[filled] = members[filled] @ points / sizes[filled, None]

    distances += lengths
    chosen = np.empty(count, np.intp)
    for place, cluster in enumerate(np.argsort(-sizes, kind="stable")):
        chosen[place] = distances[cluster].argmin()
        distances[:, chosen[place]] = np.inf
    return chosen
