import logging

import numpy as np
import pytest

from moodwire.models import engines
from moodwire.models.artifact import read_model
from moodwire.models.folded import FoldedEngine
from moodwire.models.registry import SHIPPED
from moodwire.models.vocabulary import Vocabulary
from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.training.corpus import read_posts
from moodwire.training.pieces import encode
from tests.support.sentences import labelled_sentences


def both_engines(texts):
    from moodwire.models.keras_engine import KerasEngine

    _, model = read_model(SHIPPED)
    pieces = encode(texts, model.cleaning, Vocabulary(model.pieces))
    return FoldedEngine(model.weights).predict(pieces), KerasEngine(model).predict(pieces)


def test_the_engines_agree_at_every_length():
    texts = [row["text"] for row in labelled_sentences()]
    folded, keras = both_engines([*texts, "ok", " ".join(texts[:9]), " ".join(texts)])
    assert np.abs(folded - keras).max() < 0.02


def test_the_engines_agree_on_real_tweets(shared_data):
    posts = read_posts(sorted(shared_data.glob("validation/*.gz")), ReadSettings())
    folded, keras = both_engines([post.text for post in posts])
    assert np.abs(folded - keras).max() < 0.02
    assert np.mean(folded.argmax(axis=1) == keras.argmax(axis=1)) >= 0.995


def test_plain_keras_opens_the_artifact(sample_model):
    import keras

    network = keras.models.model_from_json((sample_model / "model.json").read_text())
    network.load_weights(sample_model / "model.weights.h5")
    ours = read_model(sample_model)[1].weights.to_list()
    assert all(map(np.array_equal, network.get_weights(), ours))


def test_without_a_gpu(sample_model, monkeypatch, caplog):
    monkeypatch.setattr(engines, "_driver_sees_gpu", lambda: False)
    _, model = read_model(sample_model)
    with caplog.at_level(logging.INFO, "moodwire"):
        assert isinstance(engines.choose_engine(model, "auto"), FoldedEngine)
    assert "on the CPU: no CUDA GPU" in caplog.text
    with pytest.raises(MoodwireError, match="--device gpu: no CUDA GPU"):
        engines.choose_engine(model, "gpu")


@pytest.mark.parametrize("faster", ["FoldedEngine", "KerasEngine"])
def test_with_a_gpu_the_faster_engine_is_taken(sample_model, monkeypatch, faster):
    monkeypatch.setattr(engines, "_obstacle_to_gpu", lambda: None)
    monkeypatch.setattr(engines, "_posts_per_second", lambda e, _: type(e).__name__ == faster)
    assert type(engines.choose_engine(read_model(sample_model)[1], "auto")).__name__ == faster
