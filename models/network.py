"""The CNN, in backend-neutral Keras 3."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

from moodwire.models.vocabulary import PADDING


def build_network(
    *,
    pieces: int,
    dimensions: int,
    widths: Sequence[int],
    filters: int,
    hidden: int,
    classes: int,
    dropout: float,
) -> keras.Model:
    """Padding follows a post and convolutions only look back, so the mask alone hides it."""
    ids = keras.Input((None,), dtype="int32", name="ids")
    mask = keras.Input((None, 1), name="mask")
    vectors = layers.Dropout(dropout)(layers.Embedding(pieces, dimensions, name="embedding")(ids))
    pooled = []
    for width in widths:
        found = layers.Conv1D(filters, width, padding="causal", activation="relu")(vectors)
        pooled.append(layers.GlobalMaxPooling1D()(layers.Multiply()([found, mask])))
    features = layers.Concatenate()(pooled) if len(pooled) > 1 else pooled[0]
    features = layers.Dense(hidden, activation="relu")(layers.Dropout(dropout)(features))
    return keras.Model([ids, mask], layers.Dense(classes, activation="softmax")(features))


def network_inputs(ids: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    return ids, (ids != PADDING)[..., None].astype(np.float32)


def padded_lengths(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Powers of two, because the backend compiles the network anew for each shape."""
    return (2 ** np.ceil(np.log2(np.maximum(lengths, 16)))).astype(np.int64)
