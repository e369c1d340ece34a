"""The training loop. It feeds Keras one batch at a time, which every backend takes alike."""

import logging
from typing import NamedTuple

import keras
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from moodwire.models.encoder import Pieces
from moodwire.models.keras_engine import run_network
from moodwire.models.network import network_inputs, padded_lengths
from moodwire.posts.progress import progress_bar
from moodwire.training.settings import NetworkSettings

log = logging.getLogger(__name__)
_USUAL_EPOCHS, _MOST_EPOCHS, _FEWEST_STEPS = 6, 60, 300
_USUAL_LENGTH = 64


class Examples(NamedTuple):
    pieces: Pieces
    targets: NDArray[np.float32]  # a column for each output of the network
    weights: NDArray[np.float32]


class Epoch(Struct):
    training_loss: float
    validation_loss: float


def fit(
    network: keras.Model, training: Examples, validation: Examples, settings: NetworkSettings
) -> list[Epoch]:
    """Leaves `network` with the weights of its best epoch on `validation`."""
    random = np.random.default_rng(settings.seed)
    steps = len(_batches(training.pieces, settings.posts_per_step, random))
    epochs = settings.epochs or min(_MOST_EPOCHS, max(_USUAL_EPOCHS, _FEWEST_STEPS // steps))
    warm_up = max(1, steps * epochs // 50)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps * epochs, warmup_target=settings.learning_rate, warmup_steps=warm_up
    )
    network.compile(keras.optimizers.Adam(rate), "categorical_crossentropy")

    history: list[Epoch] = []
    best, best_weights = 0, network.get_weights()
    with progress_bar() as bar:
        task = bar.add_task("Training", total=steps * epochs)
        for epoch in range(epochs):
            losses = []
            for posts, rows, length in _batches(training.pieces, settings.posts_per_step, random):
                losses.append(_step(network, training, posts, rows, length))
                bar.advance(task)
            loss, held_loss = float(np.mean(losses)), _loss(network, validation)
            log.info(
                "epoch %d of %d: loss %.4f, validation %.4f", epoch + 1, epochs, loss, held_loss
            )
            history.append(Epoch(loss, held_loss))
            if held_loss <= history[best].validation_loss:
                best, best_weights = epoch, network.get_weights()
            elif epoch - best >= settings.patience:
                break
    network.set_weights(best_weights)
    return history


def cross_entropy(probabilities: NDArray[np.float32], examples: Examples) -> float:
    losses = -(examples.targets * np.log(probabilities + 1e-9)).sum(axis=1)
    return float(np.average(losses, weights=examples.weights))


def _loss(network: keras.Model, examples: Examples) -> float:
    return cross_entropy(run_network(network, examples.pieces), examples)


def _batches(
    pieces: Pieces, size: int, random: np.random.Generator
) -> list[tuple[NDArray[np.intp], int, int]]:
    """Posts of like length, with the rows and the length that they are padded to."""
    lengths = padded_lengths(pieces.lengths())
    batches = []
    for length in np.unique(lengths).tolist():
        rows = max(1, min(size, size * _USUAL_LENGTH // length))
        alike = random.permutation(np.flatnonzero(lengths == length))
        batches += [(alike[at : at + rows], rows, length) for at in range(0, len(alike), rows)]
    return [batches[index] for index in random.permutation(len(batches))]


def _step(
    network: keras.Model, examples: Examples, posts: NDArray[np.intp], rows: int, length: int
) -> float:
    filled = np.resize(posts, rows)
    weights = examples.weights[filled] * (np.arange(rows) < len(posts))
    inputs = network_inputs(examples.pieces.padded(filled, length))
    network.reset_metrics()
    return float(network.train_on_batch(inputs, examples.targets[filled], weights))
