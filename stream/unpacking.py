"""A limit on what a compressed batch may unpack to, which aiokafka does not have.

Snappy needs none: its format stops near 21 times the packed size.
"""

import mmap
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import cramjam
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.legacy_records import LegacyRecordBatch

# Producers fill a batch with about 1 MB, and posts compress about four times.
MAX_UNPACKED_BYTES = 64_000_000


class UnpackingError(Exception):
    """The message is the reason, fit for a dead letter."""


def limit_unpacking() -> None:
    """For the whole process: aiokafka's batches find their codecs in their modules."""
    for batch in DefaultRecordBatch, LegacyRecordBatch:
        for name in "gzip", "lz4", "zstd":
            unpack = partial(_unpack, getattr(cramjam, name).decompress_into)
            setattr(sys.modules[batch.__module__], f"{name}_decode", unpack)


def _unpack(into: Callable[[Any, Any], int], packed: memoryview) -> bytes:
    # Pages that are never written take no memory.
    with mmap.mmap(-1, MAX_UNPACKED_BYTES, access=mmap.ACCESS_COPY) as room:
        try:
            return room[: into(packed, room)]
        except cramjam.DecompressionError:
            raise UnpackingError(
                f"the batch that ends here is damaged, or unpacks to over {MAX_UNPACKED_BYTES:,} "
                "bytes; none of its records was read"
            ) from None
