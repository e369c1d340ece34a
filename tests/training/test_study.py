import json
import random

import numpy as np
import pytest
from click.testing import CliRunner

from moodwire.cli.main import moodwire
from moodwire.posts.errors import MoodwireError
from moodwire.training.corpus import Corpus
from moodwire.training.study.learners import NGramLearner
from moodwire.training.study.settings import StudySettings
from tests.support.sentences import write_rows

LINES = [
    "no-new-labels",
    "random",
    "boundary",
    "feature-centroids",
    "probability-centroids",
    "whole-pool",
]
SMALL = ["--base-size", 60, "--test-size", 40, "--pool-size", 40, "--budget", 15]
OLD = {"negative": "awful", "neutral": "here", "positive": "great"}
NEW = {"negative": "skrelp", "neutral": "blom", "positive": "vunty"}
FILLERS = "the a my your app phone kettle today now again is was so very this that".split()  # noqa: SIM905


def year(number, words, count=100):
    chance = random.Random(number)
    return [
        {
            "text": " ".join([*chance.sample(FILLERS, 4), words[label]]),
            "label": label,
            "lang": "en",
            "created_at": f"{number}-05-01T12:00:00Z",
        }
        for label in chance.choices(list(words), k=count)
    ]


DRIFTING = year(2012, OLD) + year(2013, OLD) + year(2014, OLD, 20) + year(2015, NEW)


@pytest.fixture
def study(tmp_path):
    def run(rows, *options):
        file, out = write_rows(tmp_path / "dated.jsonl", rows), tmp_path / "out"
        arguments = ["study", file, "--out", out, *SMALL, *options]
        done = CliRunner().invoke(moodwire, list(map(str, arguments)), catch_exceptions=False)
        assert all(line in done.stdout for line in LINES)
        return json.loads((out / "results.json").read_text())

    return run


def test_new_labels_repair_the_year_whose_words_changed(study, tmp_path):
    results = study(DRIFTING, "--runs", 3)
    lines = results["lines"]
    assert (results["base_period"], list(lines)) == ("2012", LINES)
    assert all(list(periods) == ["2013", "2015"] for periods in lines.values())
    assert lines["no-new-labels"]["2013"]["mean"] > 0.95
    assert lines["no-new-labels"]["2015"]["mean"] < 0.6
    for line in LINES[1:]:
        point = lines[line]["2015"]
        assert point["low"] <= point["mean"] <= point["high"]
        assert point["minus_no_new_labels"]["mean"] > 0.2
    assert (tmp_path / "out" / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert study(DRIFTING, "--runs", 3) == results


@pytest.mark.parametrize(
    "options",
    [
        ["--classifier", "random-forest"],
        ["--classifier", "naive-bayes", "--analyzer", "char", "--ngrams", 3],
        ["--classifier", "knn", "--analyzer", "char"],
        ["--classifier", "decision-tree", "--stem"],
        ["--classifier", "cnn"],
    ],
    ids=lambda options: options[1],
)
def test_every_classifier_learns_from_the_pool(study, options):
    options = [*options, "--runs", 1, "--base-period", 2013]
    point = study(DRIFTING, *options)["lines"]["whole-pool"]["2015"]
    assert point["minus_no_new_labels"]["mean"] > 0.1
    assert point["low"] is None


def test_two_classes_quarters_and_the_seventh_line(study):
    poles = {label: word for label, word in OLD.items() if label != "neutral"}
    rows = year(2012, poles) + year(2013, poles)
    lines = study(rows, "--runs", 1, "--period", "quarter", "--queue-line")["lines"]
    assert lines["uncertain-diverse"]["2013-Q2"]["mean"] > 0.9


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        ([{**row, "created_at": None} for row in DRIFTING], [], "needs each post's date"),
        (year(2012, OLD), [], "no period after 2012 has 80"),
        (DRIFTING, ["--base-period", 2014], "needs 60 different posts.*2014: 20"),
        (DRIFTING, ["--budget", 40], "nothing to choose"),
        (year(2012, {"neutral": "here"}) + year(2013, OLD), [], "only one label"),
        (
            year(2012, OLD) + [{**row, "created_at": "2013-01-01"} for row in year(2012, OLD)],
            [],
            "no period after",
        ),
    ],
)
def test_a_file_that_cannot_be_studied_gets_the_reason(study, rows, options, reason):
    with pytest.raises(MoodwireError, match=reason):
        study(rows, *options)


@pytest.mark.parametrize(("stem", "shared"), [(None, True), (False, False)])
def test_turkish_is_stemmed_unless_the_user_says_no(stem, shared):
    corpus = Corpus(["telefonlar", "telefonlardan"], ["tr"] * 2, np.eye(3, dtype=np.float32)[:2])
    one, other = NGramLearner(corpus, StudySettings(stem=stem)).features(np.arange(2))
    assert np.array_equal(one, other) == shared
