import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from moodwire.cli.main import moodwire
from moodwire.models import Classifier
from moodwire.models.artifact import read_model
from moodwire.models.encoder import Pieces
from moodwire.models.registry import SHIPPED, Registry
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import LABELS
from moodwire.training.word2vec import word2vec
from tests.support.sentences import labelled_sentences, write_rows

SMALL = ["--dimensions=16", "--filters=8", "--hidden=8", "--posts-per-step=16"]
SMALL += ["--learning-rate=0.02", "--dropout=0.1", "--epochs=5"]


def run(*arguments):
    """In this process, so that TensorFlow is imported once."""
    result = CliRunner().invoke(moodwire, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


@pytest.fixture
def posts(tmp_path):
    return write_rows(tmp_path / "posts.jsonl", labelled_sentences())


def test_a_model_is_trained_into_the_registry_and_measured(posts, tmp_path):
    version = run("train", posts, *SMALL)
    registry = Registry(tmp_path / "data")
    assert registry.serving() == SHIPPED
    report = json.loads((registry.resolve(version) / "report.json").read_text())
    assert np.shape(report["validation"]["overall"]["confusion"]) == (3, 4)

    result = json.loads(run("evaluate", posts, "--model", version, "--json"))
    assert result["model"] == version
    assert sorted(result["languages"]) == ["en", "nl"]
    assert result["overall"]["macro_f1"] > 0.95
    assert "macro recall" in run("evaluate", posts, "--model", version)

    # The same seed gives the same weights, now from cached word2vec.
    run("train", posts, *SMALL, "--out", "again")
    first, second = (read_model(f)[1].weights for f in (registry.resolve(version), Path("again")))
    for one, other in zip(first.to_list(), second.to_list(), strict=True):
        assert np.allclose(one, other, atol=0.01)  # TensorFlow adds in no fixed order
    assert len(list((tmp_path / "data" / "cache").iterdir())) == 1


def test_a_pos_and_neg_pair_gives_two_classes_and_static_embeddings_stay(tmp_path):
    for label in ("positive", "negative"):
        texts = [row["text"] for row in labelled_sentences() if row["label"] == label]
        Path(f"posts.{label[:3]}").write_text("\n".join(texts))
    run("train", "posts.pos", "posts.neg", *SMALL, "--embeddings=static", "--out=model")
    (cached,) = (tmp_path / "data" / "cache").iterdir()
    assert np.allclose(read_model(Path("model"))[1].weights.embeddings, np.load(cached), atol=1e-3)
    glad, angry = Classifier("model")(["the app is wonderful", "the app is terrible"])
    assert (glad.label, angry.label, glad.probabilities.neutral) == ("positive", "negative", 0)


def test_training_stops_when_validation_gets_worse(posts, tmp_path):
    swap = {"positive": "negative", "negative": "positive", "neutral": "neutral"}
    contrary = [row | {"label": swap[row["label"]]} for row in labelled_sentences()]
    held = write_rows(tmp_path / "held.jsonl", contrary)
    flags = ["--embeddings=random", "--classes=2", "--epochs=30", "--patience=1", "--out=model"]
    run("train", posts, "--validation", held, *SMALL, *flags)
    assert len(json.loads(Path("model/report.json").read_text())["epochs"]) < 10


def test_refusals_come_before_any_training(posts, tmp_path):
    with pytest.raises(MoodwireError, match="not empty"):
        run("train", posts, "--out", tmp_path)
    glad = [row for row in labelled_sentences() if row["label"] == "positive"]
    with pytest.raises(MoodwireError, match="3 different negative posts, not 0"):
        run("train", write_rows(posts, glad), "--out", "model")
    assert [path.name for path in tmp_path.iterdir()] == ["posts.jsonl"]


def test_word2vec_on_little_text_does_not_leave_every_word_alike(tmp_path):
    random = np.random.default_rng(0)
    pieces = Pieces(random.integers(0, 300, 4000, np.int32), np.arange(0, 4001, 20))
    strengths = np.linalg.svd(word2vec(pieces, 300, 16, 0, tmp_path), compute_uv=False) ** 2
    assert strengths[0] / strengths.sum() < 0.1


def test_a_file_with_too_little_to_learn_from_is_named(posts, tmp_path, caplog):
    rows = labelled_sentences()
    polar = write_rows(tmp_path / "polar.jsonl", [row for row in rows if row["label"] != "neutral"])
    with pytest.raises(MoodwireError, match="--validation needs neutral posts"):
        run("train", posts, "--validation", polar)
    torn = [row | {"label": label} for row in rows[:3] for label in LABELS]
    with pytest.raises(MoodwireError, match="kept for validation, training needs"):
        run("train", write_rows(posts, torn), "--seed=1")
    blank = [row | {"text": " " * count} for count, row in enumerate(rows)]
    with pytest.raises(MoodwireError, match="no words"):
        run("train", write_rows(posts, blank))
    assert "moodwire retrain will do better" in caplog.text
