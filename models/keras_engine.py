"""The GPU engine: the network itself, run by Keras."""

import keras
import numpy as np
from numpy.typing import NDArray

from moodwire.models.artifact import Model
from moodwire.models.encoder import Pieces
from moodwire.models.network import network_inputs, padded_lengths

_PIECES_PER_CALL = 1 << 16


class KerasEngine:
    def __init__(self, model: Model) -> None:
        self._network = load_network(model)

    def warm(self) -> None:
        """Have the backend compile the shapes that ordinary posts take."""
        for length in (16, 32, 64, 128):
            for rows in {_padded_rows(rows, length) for rows in (1, 256, _PIECES_PER_CALL)}:
                self._network.predict_on_batch(network_inputs(np.ones((rows, length), np.int32)))

    def predict(self, pieces: Pieces) -> NDArray[np.float32]:
        return run_network(self._network, pieces)


def run_network(network: keras.Model, pieces: Pieces) -> NDArray[np.float32]:
    lengths = padded_lengths(pieces.lengths())
    probabilities = np.empty((len(lengths), network.output_shape[-1]), np.float32)
    for length in np.unique(lengths).tolist():
        alike = np.flatnonzero(lengths == length)
        rows = _padded_rows(len(alike), length)
        for posts in np.split(alike, range(rows, len(alike), rows)):
            inputs = network_inputs(pieces.padded(np.resize(posts, rows), length))
            probabilities[posts] = network.predict_on_batch(inputs)[: len(posts)]
    return probabilities


def load_network(model: Model) -> keras.Model:
    network = keras.models.model_from_json(model.architecture)
    network.set_weights(model.weights.to_list())
    return network


def backend_has_gpu() -> bool:
    if keras.backend.backend() == "torch":
        import torch

        return bool(torch.cuda.is_available())
    if keras.backend.backend() == "jax":
        import jax

        return bool(jax.default_backend() == "gpu")
    import tensorflow

    return bool(tensorflow.config.list_physical_devices("GPU"))


def _padded_rows(posts: int, length: int) -> int:
    most = max(1, _PIECES_PER_CALL // length)
    return min(most, next((rows for rows in (16, 256) if posts <= rows), most))
