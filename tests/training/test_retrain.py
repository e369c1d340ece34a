import itertools
import json
import random

import numpy as np
import pytest
from click.testing import CliRunner

from moodwire.cli.main import moodwire
from moodwire.models.artifact import read_manifest, read_model
from moodwire.models.predictor import Predictor
from moodwire.models.registry import SHIPPED, Registry
from moodwire.posts.brands import Brands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import LABELS
from moodwire.training.active.lessons import Lesson, part_lessons
from moodwire.training.active.retrain import RefusedError
from moodwire.training.active.tuner import Tuner
from tests.support.sentences import labelled_sentences, write_rows

SLANG = {"skrelp": "negative", "vunty": "positive", "on the list": "neutral"}
THINGS = ["kettle", "app", "flight", "phone", "update", "parcel", "hotel", "menu", "bike", "lamp"]
OTHERS = ["train", "soup", "laptop", "chair", "shop", "game"]
FRAMES = ["the {} is {}", "my new {} was {} today", "honestly that {} seems {}", "your {}: {}"]


def slang(things=THINGS, **columns):
    return [
        {"text": frame.format(thing, word), "lang": "en", "label": label, **columns}
        for frame, thing, (word, label) in itertools.product(FRAMES, things, SLANG.items())
    ]


def shuffled(rows, seed):
    labels = random.Random(seed).sample([row["label"] for row in rows], len(rows))
    return [{**row, "label": label} for row, label in zip(rows, labels, strict=True)]


def accuracy(folder, rows):
    predicted = Predictor(folder, "cpu").predict([row["text"] for row in rows])
    answers = predicted.probabilities.argmax(axis=1)
    return np.mean(answers == [LABELS.index(row["label"]) for row in rows])


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "data")


@pytest.fixture
def retrain(tmp_path):
    def run(rows, *options):
        arguments = ["retrain", write_rows(tmp_path / "labels.jsonl", rows), *options]
        result = CliRunner().invoke(moodwire, list(map(str, arguments)), catch_exceptions=False)
        return result.stdout.strip()

    return run


@pytest.fixture(scope="module")
def part():
    serving = Predictor(SHIPPED, "cpu")

    def run(rows, brands=None, use_x_posts=False):
        lessons = [Lesson(**{"source": None, **row}) for row in rows]
        return part_lessons(lessons, serving, Brands(brands), use_x_posts=use_x_posts, top_up=True)

    return run


def test_slang_is_learned_promoted_and_nothing_else_is_lost(retrain, registry):
    version = retrain(slang())

    served, unseen = registry.serving(), slang(OTHERS)
    assert served.name == version
    assert accuracy(SHIPPED, unseen) < 0.6 < 0.9 < accuracy(served, unseen)
    plain = labelled_sentences()
    assert accuracy(served, plain) >= accuracy(SHIPPED, plain) - 0.02
    report = json.loads((served / "report.json").read_text())
    assert report["gate"]["candidate"]["macro_f1"] > report["gate"]["serving"]["macro_f1"]

    assert retrain(slang()) == version
    registry.rollback()
    assert registry.serving() == SHIPPED


def test_a_pass_is_redone_for_more_labels_and_built_on_for_other_ones(retrain, registry):
    def started_from():
        return json.loads((registry.serving() / "report.json").read_text())["started_from"]

    first = retrain(slang(THINGS[:6]))
    second = retrain(slang())
    assert second != first
    assert started_from() == read_manifest(SHIPPED).version

    retrain([{**row, "text": row["text"].replace("skrelp", "drabsy")} for row in slang(OTHERS)])
    assert started_from() == second
    assert accuracy(registry.serving(), slang()) > 0.9


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("rows", [slang(), labelled_sentences()], ids=["slang", "plain"])
def test_a_candidate_trained_on_shuffled_labels_is_refused(retrain, registry, rows, seed):
    with pytest.raises(RefusedError, match=r"shuffled|worse"):
        retrain(shuffled(rows, seed))
    assert registry.folders() == [registry.serving()] == [SHIPPED]


def test_shuffled_labels_are_refused_when_the_gate_has_sound_ones(retrain, tmp_path):
    sound = write_rows(tmp_path / "sound.jsonl", labelled_sentences())
    with pytest.raises(RefusedError, match=r"shuffled|worse"):
        retrain(shuffled(slang(), 0), "--validation", sound)


def test_a_worse_candidate_is_refused_with_both_figures(retrain, tmp_path):
    swapped = {"negative": "positive", "neutral": "negative", "positive": "neutral"}
    others = [{**row, "label": swapped[row["label"]]} for row in slang(["train", "soup"])]
    gate = write_rows(tmp_path / "gate.jsonl", others + labelled_sentences()[::20])
    with pytest.raises(RefusedError, match=r"worse on \d+ held-out labels.*% against .*%"):
        retrain(slang(), "--validation", gate)


def test_labels_with_the_poles_swapped_are_refused(retrain):
    swapped = {"negative": "positive", "neutral": "neutral", "positive": "negative"}
    with pytest.raises(RefusedError, match="positive and negative swapped"):
        retrain([{**row, "label": swapped[row["label"]]} for row in labelled_sentences()])


def test_labels_of_one_class_are_refused(retrain):
    with pytest.raises(RefusedError, match="every label that it learned from is negative"):
        retrain([row for row in slang() if row["label"] == "negative"])


def test_out_writes_the_candidate_and_promotes_nothing(retrain, registry, tmp_path):
    version = retrain(slang(), "--out", tmp_path / "candidate")
    assert Predictor(tmp_path / "candidate", "cpu").version == version
    assert registry.serving() == SHIPPED


def test_with_no_labels_the_command_says_so_in_one_line(cli):
    done = cli("retrain")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("moodwire: there are no labels in")


def test_too_few_labels_are_refused_with_the_count(part):
    with pytest.raises(MoodwireError, match=r"too few labels.*has 9 and 15"):
        part(slang(THINGS[:2]))


def test_posts_from_x_are_used_only_when_asked(part):
    with pytest.raises(MoodwireError, match="120 left out as posts from X"):
        part(slang(source="x"))
    assert sum(map(len, part(slang(source="x"), use_x_posts=True))) == 120
    assert sum(map(len, part(slang() + slang(["soup"], source="x")))) == 120


def test_posts_set_aside_and_their_near_copies_are_never_learned_from(part):
    text = "the courier left my skrelp parcel out in the rain again"
    aside = {"text": text, "lang": "en", "label": "negative", "set_aside": True}
    copies = [{**aside, "text": copy, "set_aside": False} for copy in (text, f"RT @anna {text}!")]
    learned, held = part([*copies, *slang(), aside])
    assert not any("courier" in one for one in learned.texts)
    assert text in held.texts


def test_more_labels_do_not_move_learned_posts_into_the_gate(part):
    learned, _ = part(slang(THINGS[:5]))
    _, held = part(slang())
    assert len(set(learned.texts) & set(held.texts)) <= 3


def test_brand_names_are_hidden_as_the_worker_hides_them(part):
    texts = [text for side in part(slang(), {"kettle": "kettle"}) for text in side.texts]
    assert "the @user is skrelp" in texts
    assert not any("kettle" in text for text in texts)


def test_posts_that_the_model_skips_are_left_out(part):
    italian = {"text": "Questo telefono è davvero bellissimo", "lang": "it", "label": "positive"}
    assert sum(map(len, part([*slang(), italian]))) == 120


def test_words_that_share_an_embedding_still_do_after_tuning(sample_model):
    _, model = read_model(sample_model)
    love, hate, saw = map(model.pieces.index, ("love", "hate", "saw"))
    model.weights.embeddings[love] = model.weights.embeddings[hate]
    tuner = Tuner(model)
    posts = tuner.encode(["I love it", "I hate it", "I saw it"])
    tuned = tuner.tune(posts, np.array([2, 0, 0]), np.random.default_rng(0)).weights().embeddings
    assert np.array_equal(tuned[love], tuned[hate])
    assert not np.array_equal(tuned[saw], model.weights.embeddings[saw])
