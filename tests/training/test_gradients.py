"""Retraining's own forward and backward pass, held to Keras's."""

import numpy as np
import pytest

from moodwire.models.artifact import read_model
from moodwire.models.registry import SHIPPED
from moodwire.training.active.gradients import Network
from moodwire.training.active.tuner import Tuner

TEXTS = ["I love the kettle", "", "ik haat de app", "a note about the flight, which was not late"]


@pytest.fixture(scope="module")
def model():
    return read_model(SHIPPED)[1]


def test_weights_come_back_as_they_were_given(model):
    kept = Network(model.weights).weights().to_list()
    assert all(map(np.array_equal, kept, model.weights.to_list()))


def test_outputs_and_gradients_are_those_of_keras(model):
    import tensorflow as tf

    from moodwire.models.keras_engine import load_network
    from moodwire.models.network import network_inputs

    posts, ours, theirs = Tuner(model).encode(TEXTS), Network(model.weights), load_network(model)
    targets, shares = np.eye(3, dtype=np.float32)[[0, 1, 2, 2]], np.float32([1, 0.5, 2, 1])
    with tf.GradientTape() as tape:
        said = theirs(list(network_inputs(posts.padded(np.arange(len(TEXTS)), 16))))
        loss = -tf.reduce_sum(shares[:, None] * targets * tf.math.log(said))
    expected = map(tf.convert_to_tensor, tape.gradient(loss, theirs.trainable_variables))
    np.testing.assert_allclose(ours.predict(posts), said, atol=1e-5)

    ids, gradients = ours.gradients(posts, targets, shares)
    whole = np.zeros_like(ours.parameters.embeddings)
    whole[ids] = gradients.embeddings
    ours.parameters = gradients._replace(embeddings=whole)
    for found, wanted in zip(ours.weights().to_list(), expected, strict=True):
        assert np.abs(wanted).max() > 0.01
        np.testing.assert_allclose(found, wanted, atol=1e-4)
