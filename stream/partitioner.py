"""Which partition a key belongs to: Java's murmur2, as other clients have it, a batch at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_SEED = np.uint32(0x9747B28C)
_MIX = np.uint32(0x5BD1E995)


def partitions_of(keys: Sequence[bytes], partitions: int) -> NDArray[np.uint32]:
    lengths = np.fromiter(map(len, keys), np.uint32, len(keys))
    whole_words = lengths >> 2
    width = int(whole_words.max()) + 1
    # Zeros pad every key, so the word after its whole ones is exactly murmur2's tail.
    words = np.array(keys, f"S{4 * width}").view("<u4").reshape(-1, width)
    mixed = words * _MIX
    mixed = (mixed ^ mixed >> 24) * _MIX
    hashes = lengths ^ _SEED
    for column in range(width - 1):
        np.copyto(hashes, hashes * _MIX ^ mixed[:, column], where=whole_words > column)
    tails = words[np.arange(len(keys)), whole_words]
    np.copyto(hashes, (hashes ^ tails) * _MIX, where=lengths & 3 > 0)
    hashes = (hashes ^ hashes >> 13) * _MIX
    hashes ^= hashes >> 15
    return ((hashes & 0x7FFFFFFF) % partitions).astype(np.uint32, copy=False)
