import logging

import numpy as np
import pytest
from numpy.random import default_rng

from moodwire.models import engines
from moodwire.models.artifact import read_model
from moodwire.models.encoder import Pieces
from moodwire.models.folded import FoldedEngine
from moodwire.models.registry import SHIPPED
from moodwire.models.vocabulary import Vocabulary
from moodwire.models.weights import Weights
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


@pytest.mark.parametrize(
    ("widths", "filters", "hidden", "classes"),
    [((1,), 1, 1, 2), ((3, 5, 4), 100, 17, 3), ((2, 16), 129, 64, 2)],
)
def test_the_folded_engine_is_keras_at_any_shape(widths, filters, hidden, classes):
    from moodwire.models.network import build_network, network_inputs

    sizes = {"widths": widths, "filters": filters, "hidden": hidden, "classes": classes}
    network, random = build_network(pieces=50, dimensions=7, dropout=0, **sizes), default_rng(0)
    arrays = [random.normal(0, 0.3, a.shape).astype(np.float32) for a in network.get_weights()]
    network.set_weights(arrays)
    offsets = np.cumsum([0, 0, 1, 2, 30, 5, 0, 17])
    pieces = Pieces(random.integers(1, 50, offsets[-1], np.int32), offsets)
    engine = FoldedEngine(Weights.from_list(arrays))
    expected = network(network_inputs(pieces.padded(np.arange(7), 32)))
    assert np.abs(engine.predict(pieces) - expected).max() < 0.03
    assert engine.features(pieces).shape == (7, len(widths) * filters)


def test_a_small_model_that_would_fold_into_a_huge_table_is_refused():
    shapes = [(1_000_000, 1), (16, 1, 1000), (1000,), (1000, 1), (1,), (1, 3), (3,)]
    with pytest.raises(MoodwireError, match="8,000,000,000 bytes to serve"):
        FoldedEngine(Weights.from_list([np.ones(shape, np.float32) for shape in shapes]))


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
