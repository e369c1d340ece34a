import numpy as np
import pytest

from moodwire.models.near_duplicates import first_alike
from moodwire.models.predictor import Predictor
from moodwire.models.registry import SHIPPED
from moodwire.models.selection import STRATEGIES, choose

SURE, UNSURE = [0.9, 0.05, 0.05], [0.45, 0.44, 0.11]


def chosen(strategy, count, probabilities, features, seed=0):
    arrays = np.array(probabilities, float), np.array(features, float)
    return choose(strategy, count, *arrays, np.random.default_rng(seed)).tolist()


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("count", [0, 1, 7, 30])
def test_no_post_is_chosen_twice_even_when_all_look_alike(strategy, count):
    rows = chosen(strategy, count, [SURE] * 12, [[0, 0]] * 12)
    assert len(rows) == len(set(rows)) == min(count, 12)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_empty_pool_gives_nothing(strategy):
    assert chosen(strategy, 5, [], []) == []


def test_boundary_goes_by_the_gap_between_the_two_likeliest_labels():
    probabilities = [SURE, [0.4, 0.3, 0.3], [0.0, 0.49, 0.51]]
    assert chosen("boundary", 2, probabilities, [[1]] * 3) == [2, 1]


def test_centroids_give_the_middle_of_each_cluster_the_largest_first():
    small = [[1, 0.1, 0], [1, 0, 0], [1, -0.1, 0]]
    large = [[0, 1, shift] for shift in (0.2, 0.1, 0, -0.1, -0.2)]
    same = [SURE] * 8
    assert chosen("feature-centroids", 2, same, small + large) == [5, 1]
    assert chosen("probability-centroids", 2, small + large, same) == [5, 1]


def test_uncertain_diverse_takes_one_unsure_post_of_each_topic():
    probabilities = [UNSURE] * 10 + [SURE] * 10
    features = [[1, row / 100, 0] for row in range(6)] + [[0, 1, 0]] * 4 + [[0, 0, 1]] * 10
    common, rare = chosen("uncertain-diverse", 2, probabilities, features)
    assert common < 6 <= rare < 10


def test_near_duplicates_point_at_the_first_of_their_kind():
    texts = [
        "My Zorbix kettle broke after only two days of use",
        "The parcel came early",
        "RT @anna: my Zorbix kettle broke after\nonly two days of use!! https://t.co/abc",
        "My Zorbix kettle broke after only three days of use",
        "The parcel came late",
        "",
        "https://t.co/abc",
    ]
    assert first_alike(texts).tolist() == [0, 1, 0, 0, 4, 5, 5]
    assert first_alike([]).tolist() == []


def test_features_put_like_posts_together():
    predictor = Predictor(SHIPPED, "cpu")
    love, adore, train = predictor.features(["I love it", "I adore it", "The train leaves at six"])
    assert np.linalg.norm(love - adore) < np.linalg.norm(love - train)
    assert predictor.features([]).shape == (0, len(love))
