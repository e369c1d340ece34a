"""The network's weights, read from and written to Keras's h5 layout without Keras."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
MAX_PARAMETERS = 200_000_000


class Layer(NamedTuple):
    kernel: Floats
    bias: Floats


@dataclass(frozen=True)
class Weights:
    embeddings: Floats
    convolutions: list[Layer]
    hidden: Layer
    output: Layer

    @staticmethod
    def from_list(arrays: list[Floats]) -> "Weights":
        """From the order of Keras's `get_weights`."""
        *convolutions, hidden, output = map(Layer, arrays[1::2], arrays[2::2])
        return Weights(arrays[0], convolutions, hidden, output)

    def to_list(self) -> list[Floats]:
        layers = [*self.convolutions, self.hidden, self.output]
        return [self.embeddings, *(array for layer in layers for array in layer)]


def write_weights(weights: Weights, path: Path) -> None:
    """Embeddings are nearly all of a model, and lose nothing that matters in half precision."""
    arrays = [weights.embeddings.astype(np.float16), *weights.to_list()[1:]]
    with h5py.File(path, "w") as file:
        for name, array in zip(_names(len(weights.convolutions)), arrays, strict=True):
            file[name] = array


def read_weights(content: bytes, shapes: list[tuple[int, ...]]) -> Weights:
    """Raises ValueError or OSError unless `content` holds finite arrays of these shapes."""
    if sum(np.prod(shape, dtype=float) for shape in shapes) > MAX_PARAMETERS:
        raise ValueError(f"the network has more than {MAX_PARAMETERS:,} parameters")
    with h5py.File(io.BytesIO(content)) as file:
        names = _names(convolutions=(len(shapes) - 5) // 2)
        return Weights.from_list(
            [_read(file, name, shape) for name, shape in zip(names, shapes, strict=True)]
        )


def _names(convolutions: int) -> list[str]:
    layers = [f"conv1d_{n}" if n else "conv1d" for n in range(convolutions)] + ["dense", "dense_1"]
    pairs = [f"layers/{layer}/vars/{part}" for layer in layers for part in (0, 1)]
    return ["layers/embedding/vars/0", *pairs]


def _read(file: h5py.File, name: str, shape: tuple[int, ...]) -> Floats:
    # Links, external storage and filter plug-ins can each reach outside the file.
    node = file
    for part in name.split("/"):
        link = node.get(part, getlink=True) if isinstance(node, h5py.Group) else None
        if not isinstance(link, h5py.HardLink):
            raise ValueError(f"{name} is missing, or is a link")
        node = node[part]
    if not isinstance(node, h5py.Dataset) or node.external or node.is_virtual or node.chunks:
        raise ValueError(f"{name} is not a plain array stored in the file")
    if node.shape != shape:
        raise ValueError(f"{name} has shape {node.shape}, but model.json needs {shape}")
    if node.dtype not in (np.float16, np.float32):
        raise ValueError(f"{name} holds {node.dtype}, not 16- or 32-bit floats")
    array: Floats = node[()]
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds values that are not finite")
    return array
