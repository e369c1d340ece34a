"""Skip-gram vectors for the word pieces, as the embeddings' starting point."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moodwire.models.encoder import Pieces
from moodwire.training.cache import cached_array, fingerprint

log = logging.getLogger(__name__)
_WINDOW, _USUAL_EPOCHS, _MOST_EPOCHS = 5, 5, 20
# Until it has seen about this many pieces, word2vec leaves nearly all vectors on one line.
_PIECES_TO_SEE = 2_000_000
# The spread that the CNN trains well from; word2vec's own depends on how much text it saw.
EMBEDDING_SPREAD = 0.1
# Vectors from little text are mostly noise, which training must soon be able to outweigh.
_SPREAD_FROM_LITTLE_TEXT = 0.03


def word2vec(
    pieces: Pieces, vocabulary_size: int, dimensions: int, seed: int, cache: Path
) -> NDArray[np.float32]:
    epochs = min(_MOST_EPOCHS, max(_USUAL_EPOCHS, _PIECES_TO_SEE // len(pieces.ids)))

    def train() -> NDArray[np.float32]:
        from gensim.models import Word2Vec

        log.info("training word2vec on %s posts", f"{len(pieces.lengths()):,}")
        ids = np.arange(vocabulary_size).astype(object)[pieces.ids]
        posts = [post.tolist() for post in np.split(ids, pieces.offsets[1:-1])]
        # More than one worker would make the result differ from run to run.
        model = Word2Vec(
            posts,
            vector_size=dimensions,
            window=_WINDOW,
            epochs=epochs,
            sg=1,
            min_count=1,
            workers=1,
            seed=seed,
        )
        found = model.wv.vectors - model.wv.vectors.mean(axis=0)
        spread = EMBEDDING_SPREAD
        if epochs > _USUAL_EPOCHS:
            # Whitening gives every direction the same weight.
            left, _, right = np.linalg.svd(found, full_matrices=False)
            found, spread = left @ right, _SPREAD_FROM_LITTLE_TEXT
        vectors = np.zeros((vocabulary_size, dimensions), np.float32)
        vectors[model.wv.index_to_key] = found * (spread / max(found.std(), 1e-9))
        return vectors

    name = fingerprint(*(part.data for part in pieces), vocabulary_size, dimensions, seed, epochs)
    return cached_array(cache / f"word2vec-{name}.npy", train)
