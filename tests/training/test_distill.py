import json
from pathlib import Path

import numpy as np
import pytest

from moodwire.models import Classifier
from moodwire.models.predictor import Predictor
from moodwire.posts.errors import MoodwireError
from moodwire.training.corpus import Corpus
from moodwire.training.distill import tutor
from moodwire.training.distill.copies import Copier
from moodwire.training.distill.lessons import read_material
from moodwire.training.distill.priors import swapped_identities
from moodwire.training.distill.recipe import Identities, TeacherRecipe, read_recipe
from tests.support.sentences import labelled_sentences, write_rows

RECIPE = """
languages = ["en", "nl"]
teacher = { model = "any", epochs = 0 }
labelled = [{ file = "english.jsonl", hold_out = 0.2 }]
unlabelled = [{ file = "dutch.jsonl", copies = 4 }]
[network]
dimensions = 8
filters = 16
hidden = 16
epochs = 4
dropout = 0.0
posts_per_step = 32
learning_rate = 0.02
"""


class SampleTeacher:
    """Stands in for the transformer, and can be made to stop after some calls."""

    def __init__(self, folder):
        self.predictor, self.asked, self.calls_left = Predictor(folder), [], 10**6

    def label(self, texts):
        if not self.calls_left:
            raise KeyboardInterrupt
        self.calls_left -= 1
        self.asked += texts
        return self.predictor.predict(texts).probabilities

    def embed(self, words):
        return np.random.default_rng(0).normal(size=(len(words), 12))


@pytest.fixture
def teacher(sample_model, monkeypatch):
    monkeypatch.setattr(tutor.Tutor, "teacher", SampleTeacher(sample_model))
    return tutor.Tutor.teacher


def test_the_cnn_learns_from_the_teacher_a_language_that_has_no_labels(teacher, tmp_path):
    from moodwire.training.distill.student import distill

    rows = labelled_sentences()
    write_rows(tmp_path / "english.jsonl", [row for row in rows if row["lang"] == "en"])
    dutch = [{"text": row["text"], "lang": "nl"} for row in rows if row["lang"] == "nl"]
    write_rows(tmp_path / "dutch.jsonl", dutch)
    Path("recipe.toml").write_text(RECIPE)
    Path("model").mkdir()
    distill(read_recipe(Path("recipe.toml")), tmp_path, tmp_path / "cache", Path("model"))
    results = Classifier("model")(["ik haat de app", "de app is geweldig"], "nl")
    assert [result.label for result in results] == ["negative", "positive"]
    assert json.loads(Path("model/report.json").read_text())["unlabelled_posts"] == len(dutch)


def test_labelling_goes_on_where_it_stopped(teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(tutor, "POSTS_PER_PART", 10)
    texts = [row["text"] for row in labelled_sentences()[:35]]
    teacher.calls_left = 2
    with pytest.raises(KeyboardInterrupt):
        tutor.Tutor(TeacherRecipe("any"), [], 0, tmp_path).label(texts)
    teacher.calls_left = 2
    labels = tutor.Tutor(TeacherRecipe("any"), [], 0, tmp_path).label(texts)
    assert teacher.asked == texts
    assert np.allclose(labels, teacher.predictor.predict(texts).probabilities, atol=0.01)


def test_copies_differ_from_their_posts_and_repeat_with_the_seed():
    texts = [row["text"] for row in labelled_sentences()] + ["x"]
    first, second = ([*map(Copier("en", texts, "seed").copy, texts)] for _ in range(2))
    assert first == second
    assert all(copy and copy != text for copy, text in zip(first, texts, strict=True))


def test_a_swapped_name_keeps_the_target():
    corpus = Corpus(["Anna is late", "bananas"], ["en", "en"], np.eye(3, dtype=np.float32)[:2])
    names = {"en": Identities({"name": ["Anna", "Omar"]}, [])}
    swapped = swapped_identities(corpus, names, seed=0)
    assert "Omar is late" in swapped.texts
    assert set(swapped.classes) == {0}


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("copies", "copeis", "copeis"),
        ('"nl"', '"Dutch"', r"languages\[1\]"),
        ("hold_out = 0.2", "hold_out = 1", "hold_out"),
        ("hold_out = 0.2", 'hold_out = 0.2, only = ["neutral"]', "english.jsonl has no neutral"),
        ("", "", "dutch.jsonl has no posts"),
    ],
)
def test_a_wrong_recipe_is_named_before_the_teacher_starts(tmp_path, right, wrong, named):
    write_rows(tmp_path / "english.jsonl", labelled_sentences()[:100])
    write_rows(tmp_path / "dutch.jsonl", [])
    Path("recipe.toml").write_text(RECIPE.replace(right, wrong))
    with pytest.raises(MoodwireError, match=named):
        read_material(read_recipe(Path("recipe.toml")), tmp_path)
