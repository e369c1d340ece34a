"""Drift against a model's profile."""

import shutil

import pytest

from moodwire.models.artifact import PROFILE, ArtifactError, read_manifest, read_model, write_model
from moodwire.models.classifier import Classifier
from moodwire.models.profile import inherit_profile, measure_profile, read_profile
from moodwire.models.registry import SHIPPED
from moodwire.posts.brands import Brands
from moodwire.posts.files.reader import read_batches
from moodwire.posts.record import BrandSentiment, Probabilities
from moodwire.stream.monitor.drift import DriftMeter
from moodwire.stream.monitor.known_brands import remember
from tests.support.monitor import add
from tests.support.slang import SLANG, scored_talk, talk

SURE = [Probabilities(0.8, 0.1, 0.1), Probabilities(0.1, 0.8, 0.1), Probabilities(0.1, 0.1, 0.8)]


def feed(store, count=300, outputs=SURE, **fields):
    posts = scored_talk(count, **{"model": read_manifest(SHIPPED).version} | fields)
    for index, post in enumerate(posts):
        post.probabilities = outputs[index % len(outputs)]
    add(store, *posts)


def drifting(store, model=SHIPPED):
    return {
        language.lang: [name for name, signal in language.signals.items() if signal.score >= 1]
        for language in DriftMeter(lambda: model).measure(store.db).languages
    }


@pytest.mark.parametrize(
    ("change", "signals"),
    [
        ({}, []),
        ({"slang": True}, ["unfamiliar_words", "new_word"]),
        ({"slang": True, "brands": list(SLANG)}, []),
        ({"outputs": [Probabilities(0.3, 0.4, 0.3), Probabilities(0.3, 0.3, 0.4)]}, ["confidence"]),
        ({"outputs": SURE[:1]}, ["label_mix"]),
        ({"outputs": SURE[:1], "model": "an-earlier-one"}, []),
    ],
)
def test_each_signal_answers_to_its_own_change(monitor_store, change, signals):
    feed(monitor_store, **change)
    assert drifting(monitor_store) == {"en": signals}


def test_a_name_that_the_workers_hide_is_no_new_word(monitor_store):
    feed(monitor_store, slang=True, brands=["kettles"])
    remember(monitor_store.db, Brands({"kettles": "kettles OR glorped OR snizzly"}))
    assert drifting(monitor_store) == {"en": []}


def test_one_new_word_in_a_fifth_of_the_posts_is_noticed(monitor_store):
    feed(monitor_store, 200)
    feed(monitor_store, 300, seed=1, slang=True)
    assert drifting(monitor_store) == {"en": ["new_word"]}


def test_each_language_is_judged_apart_and_only_on_enough_posts(monitor_store):
    feed(monitor_store, slang=True)
    feed(monitor_store, lang="tr", seed=1)
    feed(monitor_store, 99, lang="nl", seed=2)
    assert drifting(monitor_store) == {"en": ["unfamiliar_words", "new_word"], "tr": []}
    worst, _ = DriftMeter(lambda: SHIPPED).measure(monitor_store.db).languages
    assert dict(worst.words) == dict.fromkeys(SLANG, 100)


def test_words_that_retraining_has_met_twice_are_familiar(monitor_store, tmp_path):
    feed(monitor_store, slang=True)
    (child := tmp_path / "child").mkdir()
    inherit_profile(SHIPPED, child, ["my hunterzwei", *dict(talk(6, slang=True))])
    write_model(read_model(SHIPPED)[1], child)
    assert read_profile(child)[0].taught == tuple(SLANG)
    assert drifting(monitor_store, child) == {"en": []}


def test_a_profile_has_a_norm_for_each_language_with_enough_posts():
    texts = ["This is wonderful, I love it", "This glorped thing is terrible and awful"] * 60
    profile = measure_profile(SHIPPED, [*texts, "Dit is een mooie dag"], ["en"] * 120 + ["nl"])
    assert list(profile.languages) == ["en"]
    norm = profile.languages["en"]
    assert (norm.posts, norm.unfamiliar, norm.labels) == (120, round(1 / 7, 4), (0.5, 0, 0.5))


def test_a_model_without_a_profile_is_not_measured(monitor_store, sample_model):
    feed(monitor_store, slang=True)
    drift = DriftMeter(lambda: sample_model).measure(monitor_store.db)
    assert (drift.profiled, drift.languages) == (False, [])


def test_a_swapped_profile_is_refused_by_name(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    (folder / PROFILE).write_text('{"languages": {}}')
    with pytest.raises(ArtifactError, match=r"profile\.json: its hash"):
        read_profile(folder)


def test_real_talk_about_airlines_is_no_drift(monitor_store, shared_data):
    batches = read_batches(shared_data / "unlabelled/multi_airlines_2019.jsonl.gz")
    posts = Classifier().score([post for batch in batches for post in batch.posts][:4000])
    for post in posts:
        post.created_at, post.brands = None, [BrandSentiment("air", post.label, post.score)]
    add(monitor_store, *posts)
    found = drifting(monitor_store)
    assert "en" in found
    assert not any(found.values())
