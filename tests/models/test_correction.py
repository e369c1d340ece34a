import numpy as np
import pytest

from moodwire.models.correction import corrected
from moodwire.models.selection import choose_next

NO_LABELS = np.empty(0, np.intp)
UNSURE = [0.3, 0.4, 0.3]


def test_labels_carry_over_to_posts_like_theirs_and_not_to_others():
    features = np.tile(np.eye(3), (40, 1))
    classes = np.tile([0, 1, 2], 10)
    better = corrected(np.tile(UNSURE, (120, 1)), features, classes)
    assert better.argmax(axis=1).tolist() == [0, 1, 2] * 40
    assert better.sum(axis=1) == pytest.approx(1)


def test_labels_carry_over_by_a_shared_word():
    words, classes = np.tile(np.eye(3), (20, 1)), np.tile([2, 1, 0], 5)
    better = corrected(np.tile(UNSURE, (60, 1)), np.ones((60, 4)), classes, words)
    assert better.argmax(axis=1).tolist() == [2, 1, 0] * 20


def test_corrections_of_sure_errors_do_not_turn_the_sure_answers_round():
    answers = np.tile([0, 1, 2], 150)
    sure, unsure = np.eye(3)[answers] * 0.85 + 0.05, np.eye(3)[answers[:90]] * 0.1 + 0.3
    # The queue's posts, a third of them right, and then 45 errors that someone picked out.
    classes = np.concatenate([np.repeat([0, 1, 2], 30), (answers[:45] + np.arange(45) % 2 + 1) % 3])
    better = corrected(np.vstack([unsure, sure]), np.ones((540, 2)), classes)
    assert better[135:][np.arange(405), answers[45:]].min() > 0.8


def test_a_rare_class_is_answered_where_it_is_likeliest():
    probabilities = np.array([[0.98, 0.01, 0.01]] * 80 + [[0.55, 0.05, 0.4]] * 10)
    answers = corrected(probabilities, np.ones((90, 2)), NO_LABELS).argmax(axis=1)
    assert answers.tolist() == [0] * 80 + [2] * 10


def test_a_class_that_the_model_lacks_stays_unanswered():
    better = corrected(np.tile([0.5, 0, 0.5], (30, 1)), np.eye(30), np.array([1] * 9 + [0]))
    assert better[:, 1].max() == 0
    assert better.sum(axis=1) == pytest.approx(1)


def test_a_doubt_that_labels_have_settled_is_not_asked_about_again():
    sure = np.tile(np.eye(3) * 0.97 + 0.01, (20, 1))
    probabilities = np.vstack([[[0.49, 0.02, 0.49]] * 30, [[0.02, 0.52, 0.46]] * 5, sure])
    features = np.repeat(np.eye(3), [30, 5, 60], axis=0)

    def first(classes):
        random = np.random.default_rng(0)
        return (
            len(classes) + choose_next("boundary", 1, probabilities, features, classes, random)[0]
        )

    assert first(np.tile([0, 2], 10)) < 30 <= first(np.zeros(20, np.intp)) < 35
