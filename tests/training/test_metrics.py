import numpy as np
import pytest
from sklearn import metrics as reference

from moodwire.training.evaluation import Evaluation, describe
from moodwire.training.metrics import SKIPPED, measure_answers, measure_probabilities


@pytest.mark.parametrize("classes", [[0, 1, 2], [0, 2]])
def test_figures_match_scikit_learn(classes):
    random = np.random.default_rng(1)
    truth = random.choice(classes, 500)
    answers = np.where(random.random(500) < 0.6, truth, random.integers(0, SKIPPED + 1, 500))
    figures = measure_answers(truth, answers)
    macro = {"labels": classes, "average": "macro"}
    assert figures.accuracy == pytest.approx(reference.accuracy_score(truth, answers))
    assert figures.macro_recall == pytest.approx(reference.recall_score(truth, answers, **macro))
    assert figures.macro_f1 == pytest.approx(reference.f1_score(truth, answers, **macro))
    low, high = figures.intervals["accuracy"]
    error = (figures.accuracy * (1 - figures.accuracy) / 500) ** 0.5
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.1)


def test_a_skipped_post_is_wrong_and_neutral_is_no_excuse_between_the_poles():
    probabilities = np.float32([[0.3, 0.6, 0.1], [0.8, 0.1, 0.1], [0.05, 0.1, 0.85]])
    skipped = np.array([False, True, False])
    figures = measure_probabilities(np.array([0, 0, 2]), probabilities, skipped)
    assert figures.confusion == [[0, 1, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]]
    assert figures.positive_against_negative == 0.75
    assert figures.calibration_error == pytest.approx((0.6 + 0.15) / 2)


@pytest.mark.parametrize(("posts", "said"), [(3, "(too few posts to tell)"), (300, "% to ")])
def test_a_handful_of_posts_gets_no_interval(posts, said):
    figures = measure_answers(np.arange(posts) % 3, np.arange(posts) % 3)
    assert said in describe(Evaluation(posts, 0, None, figures, {"en": figures}))
