"""Sets how readily the network says neutral and how sure it sounds, on validation posts."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from moodwire.models.weights import Layer, Weights
from moodwire.posts.record import LABELS
from moodwire.training.fit import Examples, cross_entropy
from moodwire.training.metrics import confusion_of, macro_f1, macro_recall

# With fewer posts, the choice would follow their noise.
_FEWEST_POSTS = 300
_SHIFTS = np.linspace(-1, 1, 21)
_TEMPERATURES = np.geomspace(0.6, 2.5, 25)


def calibrate(weights: Weights, probabilities: NDArray[np.float32], held: Examples) -> Weights:
    """`probabilities` are what `weights` give for `held`. Only the last layer changes."""
    if len(probabilities) < _FEWEST_POSTS:
        return weights
    logits = np.log(probabilities + 1e-9)
    shift = np.zeros(logits.shape[1], np.float32)
    if len(shift) == len(LABELS):
        shift[LABELS.index("neutral")] = _neutral_shift(logits, held.targets.argmax(axis=1))
    as_they_come = held._replace(weights=np.ones_like(held.weights))
    temperature = float(
        min(
            _TEMPERATURES, key=lambda t: cross_entropy(_softmax((logits + shift) / t), as_they_come)
        )
    )
    kernel, bias = weights.output
    output = Layer(kernel / temperature, (bias + shift) / temperature)
    return dataclasses.replace(weights, output=output)


def _neutral_shift(logits: NDArray[np.float32], truth: NDArray[np.intp]) -> float:
    neutral = np.array(LABELS) == "neutral"
    confusions = np.array(
        [confusion_of(truth, (logits + shift * neutral).argmax(axis=1)) for shift in _SHIFTS]
    )
    # The top of a fitted parabola, because the best single shift is mostly luck.
    curve = np.polyfit(_SHIFTS, macro_f1(confusions) + macro_recall(confusions), 2)
    return float(_SHIFTS[np.polyval(curve, _SHIFTS).argmax()])


def _softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: NDArray[np.float32] = odds / odds.sum(axis=1, keepdims=True)
    return probabilities
