"""Checks that a `model.json` describes our CNN, and nothing that Keras would run as code."""

from collections import Counter
from typing import Any

import msgspec

MAX_WIDTH = 16
_INITIALISERS = {"GlorotUniform", "RandomUniform", "Zeros"}
_HARMLESS_CLASSES = {"Functional", "DTypePolicy", "__keras_tensor__", "__tuple__", *_INITIALISERS}


class _Layer(msgspec.Struct):
    class_name: str
    config: dict[str, Any]


class _Graph(msgspec.Struct):
    layers: list[_Layer]


class _Model(msgspec.Struct):
    config: _Graph
    module: str = ""


def weight_shapes(architecture: bytes) -> list[tuple[int, ...]]:
    """The shapes that this network's weights must have. Raises ValueError for any other network."""
    model = msgspec.json.decode(architecture, type=_Model)
    if not model.module.startswith("keras"):
        raise ValueError("it is not Keras 3 JSON; train the model again with this Moodwire")
    names = Counter(layer.class_name for layer in model.config.layers)
    widths = max(1, names["Conv1D"])
    expected = Counter(InputLayer=2, Embedding=1, Dropout=2, Dense=2, Concatenate=int(widths > 1))
    expected.update(Conv1D=widths, Multiply=widths, GlobalMaxPooling1D=widths)
    if names != expected:
        raise ValueError("its layers are not those of Moodwire's CNN")
    _refuse_foreign_classes(msgspec.json.decode(architecture), _HARMLESS_CLASSES | set(names))

    def configs(class_name: str) -> list[dict[str, Any]]:
        return [layer.config for layer in model.config.layers if layer.class_name == class_name]

    (embedding,), (hidden, output) = configs("Embedding"), configs("Dense")
    _expect(hidden, activation="relu")
    _expect(output, activation="softmax")
    dimensions, features = embedding["output_dim"], 0
    shapes: list[tuple[int, ...]] = [(embedding["input_dim"], dimensions)]
    for layer in configs("Conv1D"):
        _expect(layer, activation="relu", padding="causal", strides=[1], dilation_rate=[1])
        if not 1 <= layer["kernel_size"][0] <= MAX_WIDTH:
            raise ValueError(f"a convolution is wider than {MAX_WIDTH}")
        shapes += [(layer["kernel_size"][0], dimensions, layer["filters"]), (layer["filters"],)]
        features += layer["filters"]
    shapes += [(features, hidden["units"]), (hidden["units"],)]
    return [*shapes, (hidden["units"], output["units"]), (output["units"],)]


def _expect(config: dict[str, Any], **wanted: object) -> None:
    for key, value in wanted.items():
        if config.get(key) != value:
            raise ValueError(f"layer {config.get('name')} must have {key} {value}")


def _refuse_foreign_classes(node: object, allowed: set[str]) -> None:
    if isinstance(node, dict):
        if node.get("class_name", "Functional") not in allowed:
            raise ValueError(f"it names {node['class_name']}, which is no part of Moodwire's CNN")
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _refuse_foreign_classes(child, allowed)
