"""The two engines' common interface, and the choice between them."""

import ctypes
import importlib.util
import logging
import os
import sys
import timeit
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from moodwire.models.artifact import Model
from moodwire.models.encoder import Pieces
from moodwire.models.folded import FoldedEngine
from moodwire.models.language import shipped_detector
from moodwire.models.settings import Device
from moodwire.posts.errors import MoodwireError, how_to_install

log = logging.getLogger(__name__)
_TRIAL_POSTS = 1000
_SCIPY_BLAS = "scipy.linalg.cython_blas"


class Engine(Protocol):
    def warm(self) -> None:
        """Do now whatever would slow the first batches."""

    def predict(self, pieces: Pieces) -> NDArray[np.float32]:
        """A row of class probabilities for each post, whatever else is in the batch."""


def choose_engine(model: Model, device: Device) -> Engine:
    if device == "cpu":
        return FoldedEngine(model.weights)
    obstacle = _obstacle_to_gpu()
    if obstacle and device == "gpu":
        raise MoodwireError(f"cannot use --device gpu: {obstacle}")
    if obstacle:
        log.info("scoring on the CPU: %s", obstacle)
        return FoldedEngine(model.weights)

    from moodwire.models.keras_engine import KerasEngine

    if device == "gpu":
        return KerasEngine(model)
    engines: dict[str, Engine] = {"CPU": FoldedEngine(model.weights), "GPU": KerasEngine(model)}
    rates = {name: _posts_per_second(engine, len(model.pieces)) for name, engine in engines.items()}
    faster = max(rates, key=rates.__getitem__)
    log.info("scoring on the %s: CPU %d, GPU %d posts a second", faster, *rates.values())
    return engines[faster]


def prepare_backend() -> None:
    """Call before importing Keras."""
    # TensorFlow and JAX would each reserve nearly all of the GPU, and starve other workers.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # TensorFlow's start-up notices would bury ours.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


def start_numba_lightly() -> None:
    """With its first kernel, Numba imports SciPy if it can: time and memory spent for nothing.

    This hides SciPy for that moment, so it is for our own processes, not for a caller's.
    """
    if _SCIPY_BLAS not in sys.modules:
        sys.modules[_SCIPY_BLAS] = None  # type: ignore[assignment]
        try:
            shipped_detector()
        finally:
            del sys.modules[_SCIPY_BLAS]


def _obstacle_to_gpu() -> str | None:
    if not _driver_sees_gpu():
        return "no CUDA GPU was found"
    install = how_to_install("gpu")
    if not importlib.util.find_spec("keras"):
        return f"Keras is not installed; {install}"
    prepare_backend()
    try:
        from moodwire.models.keras_engine import backend_has_gpu
    except ImportError as error:
        return f"Keras cannot start ({error}); {install}"
    return None if backend_has_gpu() else f"Keras's backend does not see the GPU; {install}"


def _driver_sees_gpu() -> bool:
    """Asks the driver itself: TensorFlow would take seconds and 600 MB to say no."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return not failed and count.value > 0


def _posts_per_second(engine: Engine, vocabulary_size: int) -> float:
    random = np.random.default_rng(0)
    offsets = np.cumsum([0, *random.integers(5, 45, _TRIAL_POSTS)])
    ids = 1 + random.zipf(1.2, offsets[-1]) % (vocabulary_size - 1)
    batch = Pieces(ids.astype(np.int32), offsets)
    return _TRIAL_POSTS / min(timeit.repeat(lambda: engine.predict(batch), number=1, repeat=5))
