"""A limit on what a compressed batch may unpack to, which aiokafka does not have.

Snappy needs none: its format stops near 21 times the packed size.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import cramjam
import numpy as np
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.legacy_records import LegacyRecordBatch

# Producers fill a batch with about 1 MB, and posts compress about four times.
MAX_UNPACKED_BYTES = 64_000_000
_USUAL_RATIO = 16


class UnpackingError(Exception):
    """The message says what is wrong with the batch."""


def limit_unpacking() -> None:
    """For the whole process: aiokafka's batches find their codecs in their modules."""
    for batch in DefaultRecordBatch, LegacyRecordBatch:
        for name in "gzip", "lz4", "zstd":
            unpack = partial(_unpack, getattr(cramjam, name).decompress_into)
            setattr(sys.modules[batch.__module__], f"{name}_decode", unpack)


def _unpack(into: Callable[[Any, Any], int], packed: memoryview) -> bytes:
    # Pages that are never written take no memory, but asking for many takes time.
    for size in min(_USUAL_RATIO * len(packed), MAX_UNPACKED_BYTES), MAX_UNPACKED_BYTES:
        room = np.empty(size, np.uint8)
        with suppress(cramjam.DecompressionError):
            return room[: into(packed, room)].tobytes()
    raise UnpackingError(f"is damaged, or unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
