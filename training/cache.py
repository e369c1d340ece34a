"""Results that took long to compute, kept under a name made from all that they depend on."""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.posts.atomic import write_in_one_step


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:24]


def cached_array(path: Path, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    if not path.exists():
        content = io.BytesIO()
        np.save(content, compute())
        write_in_one_step(path, content.getvalue())
    array: NDArray[Any] = np.load(path)
    return array
