"""Retraining with unlabelled posts beside the labels."""

import json
import random

import numpy as np
import pytest
from click.testing import CliRunner

from moodwire.cli.main import moodwire
from moodwire.models.artifact import read_model
from moodwire.models.encoder import Pieces
from moodwire.models.predictor import Predictor
from moodwire.models.registry import SHIPPED, Registry
from moodwire.posts.brands import Brands
from moodwire.posts.record import LABELS, Post
from moodwire.training.active.gradients import Network
from moodwire.training.active.guesses import _company, guess_labels
from moodwire.training.active.lessons import usable_unlabelled
from moodwire.training.active.retrain import RefusedError
from moodwire.training.active.tuner import Tuner
from moodwire.training.corpus import Corpus
from tests.support.monitor import add, vote
from tests.support.sentences import labelled_sentences, write_rows
from tests.support.slang import scored_talk, talk


def rows(count, seed):
    mixed = [*talk(count // 2, seed), *talk(count // 2, seed + 1, slang=True)]
    return [{"text": text, "label": label, "lang": "en"} for text, label in mixed]


def retrain(*arguments):
    result = CliRunner().invoke(moodwire, ["retrain", *map(str, arguments)], catch_exceptions=False)
    return result.stdout.strip()


def accuracy(folder, labelled):
    said = Predictor(folder, "cpu").predict([row["text"] for row in labelled]).probabilities
    return np.mean(said.argmax(axis=1) == [LABELS.index(row["label"]) for row in labelled])


def unlabelled_posts(folder):
    return json.loads((folder / "report.json").read_text())["unlabelled_posts"]


@pytest.fixture
def others(tmp_path):
    return write_rows(tmp_path / "posts.jsonl", [{"text": row["text"]} for row in rows(600, 5)])


def test_slang_is_learned_with_unlabelled_posts_and_nothing_else_is_lost(tmp_path, others):
    labels = write_rows(tmp_path / "labels.jsonl", rows(120, 0))
    alone, version = retrain(labels), retrain(labels, "--unlabelled", others)
    served = Registry(tmp_path / "data").serving()
    assert served.name == version != alone
    assert unlabelled_posts(served) > 200
    assert accuracy(SHIPPED, rows(300, 9)) < 0.75 < 0.9 < accuracy(served, rows(300, 9))
    assert accuracy(served, labelled_sentences()) >= accuracy(SHIPPED, labelled_sentences()) - 0.02
    assert retrain(labels, "--unlabelled", others) == version


@pytest.mark.parametrize("seed", range(2))
def test_shuffled_labels_are_still_refused(tmp_path, others, seed):
    sound = rows(120, 0)
    labels = random.Random(seed).sample([row["label"] for row in sound], len(sound))
    shuffled = [row | {"label": label} for row, label in zip(sound, labels, strict=True)]
    with pytest.raises(RefusedError, match=r"shuffled|worse"):
        retrain(write_rows(tmp_path / "labels.jsonl", shuffled), "--unlabelled", others)


def test_stored_posts_are_used_and_those_from_x_only_when_asked(tmp_path, monitor_store):
    labelled = scored_talk(90, slang=True, source="bluesky")
    add(monitor_store, *labelled, *scored_talk(500, seed=1, slang=True, source="x"))
    for post in labelled:
        vote(monitor_store, post, post.label)
    retrain("--out", tmp_path / "without")
    retrain("--out", tmp_path / "with", "--use-x-posts")
    assert unlabelled_posts(tmp_path / "without") == 0
    assert unlabelled_posts(tmp_path / "with") > 200


def test_only_new_posts_in_the_languages_of_the_labels_are_usable():
    def corpus(texts):
        return Corpus(texts, ["en"] * len(texts), np.zeros((len(texts), 3), np.float32))

    learned, gate = [row["text"] for row in rows(40, 0)], "the courier left my parcel in the rain"
    texts = [
        ("my Zorbix kettle whistles far too loudly", "en"),
        ("my Zorbix kettle whistles far too loudly!", "en"),
        (f"RT @anna {gate}", "en"),
        (learned[0], "en"),
        ("de trein naar Utrecht heeft weer vertraging", "nl"),
        ("https://example.com/1", "en"),
    ]
    posts = [Post(str(n), text, lang=lang) for n, (text, lang) in enumerate(texts)]
    serving, brands = Predictor(SHIPPED, "cpu"), Brands({"zorbix": "zorbix"})
    (usable,) = usable_unlabelled(
        posts, corpus(learned), corpus([gate]), serving, brands, use_x_posts=False
    )
    assert usable.startswith("my @user kettle")


def test_labels_are_not_spread_if_they_are_all_errors_or_the_posts_are_few():
    _, model = read_model(SHIPPED)
    tuner, network = Tuner(model), Network(model.weights)
    posts, few, many = (tuner.encode([text for text, _ in talk(n, n)]) for n in (30, 50, 300))
    said = network.predict(posts).argmax(axis=1)
    assert guess_labels(network, posts, said, many).shape == (300, 3)
    assert guess_labels(network, posts, said, few) is None
    assert guess_labels(network, posts, (said + 1) % 3, many) is None


def test_a_post_keeps_the_company_of_the_other_posts_that_share_its_pieces():
    # Posts 0 and 1 share a piece, post 2 shares none, and post 3 is empty.
    posts = Pieces(np.array([5, 6, 6, 7, 8], np.int32), np.array([0, 2, 4, 5, 5]))
    company = _company(posts, np.array([[1], [-3], [2], [0]], np.float32)).ravel()
    assert company[0] < 0 < company[1]
    assert company[2:] == pytest.approx([0, 0], abs=1e-6)
