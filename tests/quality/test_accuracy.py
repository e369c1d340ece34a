"""The shipped model's figures from docs/model.md, each less its 95% interval, as floors."""

import functools

import pytest

from moodwire.models.predictor import Predictor
from moodwire.models.registry import SHIPPED
from moodwire.posts.files.settings import ReadSettings
from moodwire.training.evaluation import evaluate_files


@pytest.fixture(scope="module")
def measure(shared_data):
    predictor = Predictor(SHIPPED, "cpu")

    @functools.cache
    def on(names):
        paths = [shared_data / "test" / f"{name}.jsonl.gz" for name in names.split()]
        return evaluate_files(predictor, paths, ReadSettings(), ignore_language=True)

    return on


@pytest.mark.parametrize(
    ("names", "figure", "floor"),
    [
        ("en_tweeteval", "macro_recall", 0.685),
        ("en_tweeteval", "macro_f1", 0.669),
        ("en_tweeteval", "positive_against_negative", 0.911),
        ("en_airline", "macro_recall", 0.744),
        ("nl_political nl_restaurants", "positive_against_negative", 0.871),
        ("nl_political", "macro_f1", 0.696),
        ("de_umsab", "macro_f1", 0.697),
        ("fr_umsab", "macro_f1", 0.630),
        ("es_umsab", "macro_f1", 0.595),
        ("tr_telecom", "macro_f1", 0.694),
    ],
)
def test_sentiment(measure, names, figure, floor):
    assert getattr(measure(names).overall, figure) >= floor


def test_language(measure):
    assert measure("language_id").language_right >= 0.943
    assert measure("language_other").skipped >= 0.987
    assert measure("en_tweeteval").skipped <= 0.001


def test_calibration(measure):
    assert measure("en_tweeteval").overall.calibration_error <= 0.051


def test_the_model_stays_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 30_000_000
