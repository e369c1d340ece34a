"""A post as one dense vector, from embeddings that gensim learns on the training posts."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from moodwire.training.compare.documents import Classes, Document, Stage

Embedding = Literal["word2vec", "fasttext", "doc2vec"]

# A small corpus needs more passes.
_WORDS_TO_SEE, _FEWEST_EPOCHS, _MOST_EPOCHS = 2_000_000, 5, 50
# gensim's own two million would take 800 MB.
_FASTTEXT_BUCKETS = 100_000


class VectorOptions(Struct, frozen=True, forbid_unknown_fields=True):
    dimensions: Annotated[int, Meta(ge=2, le=1024)] = 100
    window: Annotated[int, Meta(ge=1, le=100)] = 5
    epochs: Annotated[int, Meta(ge=1, le=1000)] | None = None
    skip_gram: bool = False
    min_count: Annotated[int, Meta(ge=1)] = 2
    vocabulary_size: Annotated[int, Meta(ge=2)] | None = None


def train_embedding(
    kind: Embedding, posts: list[list[str]], options: VectorOptions, seed: int
) -> Any:
    from gensim.models import Doc2Vec, FastText, Word2Vec
    from gensim.models.doc2vec import TaggedDocument

    passes = _WORDS_TO_SEE // max(1, sum(map(len, posts)))
    shared = {
        "vector_size": options.dimensions,
        "window": options.window,
        "epochs": options.epochs or min(max(passes, _FEWEST_EPOCHS), _MOST_EPOCHS),
        "min_count": options.min_count,
        "max_final_vocab": options.vocabulary_size,
        "seed": seed,
        # More would make the result differ from run to run.
        "workers": 1,
    }
    if kind == "doc2vec":
        tagged = [TaggedDocument(post, [number]) for number, post in enumerate(posts)]
        return Doc2Vec(tagged, dm=int(not options.skip_gram), **shared)
    if kind == "fasttext":
        return FastText(posts, sg=int(options.skip_gram), bucket=_FASTTEXT_BUCKETS, **shared)
    return Word2Vec(posts, sg=int(options.skip_gram), **shared)


class Vectors(Stage):
    """The mean of a post's word vectors, or the vector that doc2vec infers for it."""

    def __init__(self, kind: Embedding, options: VectorOptions, seed: int) -> None:
        self.kind = kind
        self.options = options
        self.seed = seed

    def fit_transform(
        self, documents: Sequence[Document], classes: Classes | None = None
    ) -> NDArray[np.float32]:
        posts = [one.tokens for one in documents]
        self.model_ = train_embedding(self.kind, posts, self.options, self.seed)
        return self.transform(documents)

    def transform(self, documents: Sequence[Document]) -> NDArray[np.float32]:
        posts = [one.tokens for one in documents]
        if self.kind == "doc2vec":
            return np.array([self.model_.infer_vector(post) for post in posts])
        # fastText has a vector for every word, word2vec only for those that it met.
        words = [word for word in sorted({*chain.from_iterable(posts)}) if word in self.model_.wv]
        places = {word: place for place, word in enumerate(words)}
        table = np.array([self.model_.wv[word] for word in words])
        means = np.zeros((len(posts), self.options.dimensions), np.float32)
        for mean, post in zip(means, posts, strict=True):
            if known := [places[word] for word in post if word in places]:
                mean[:] = table[known].mean(axis=0)
        return means
