"""The features that a recipe can name, and the transformer that computes them side by side."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, StandardScaler

from moodwire.training.compare.documents import Document
from moodwire.training.compare.lexicon import Lexicon, LexiconFeatures
from moodwire.training.compare.ngrams import NGrams, Unit
from moodwire.training.compare.steps import Step
from moodwire.training.compare.vectors import Embedding, VectorOptions, Vectors

Length = Annotated[int, Meta(ge=1, le=10)]


class WordOptions(Struct, frozen=True, forbid_unknown_fields=True):
    ngrams: tuple[Length, Length] = (1, 2)
    tfidf: bool = False
    min_posts: Annotated[int, Meta(ge=1)] = 2

    def __post_init__(self) -> None:
        if self.ngrams[0] > self.ngrams[1]:
            raise ValueError("ngrams is the shortest length and then the longest")


class CharacterOptions(WordOptions, frozen=True):
    ngrams: tuple[Length, Length] = (2, 5)


class Features(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    words: WordOptions | None = None
    characters: CharacterOptions | None = None
    lexicon: bool = False
    encoding: bool = False
    word2vec: VectorOptions | None = None
    fasttext: VectorOptions | None = None
    doc2vec: VectorOptions | None = None
    # Keep only this many columns: those that best tell the classes apart.
    best: Annotated[int, Meta(ge=1)] | None = None

    @property
    def vectors(self) -> dict[Embedding, VectorOptions]:
        named: dict[Embedding, VectorOptions | None] = {
            "word2vec": self.word2vec,
            "fasttext": self.fasttext,
            "doc2vec": self.doc2vec,
        }
        return {kind: options for kind, options in named.items() if options}


def build_features(
    features: Features, steps: Sequence[Step], lexicon: Lexicon, seed: int
) -> FeatureUnion:
    parts = []
    if features.words:
        parts.append(_ngrams(features.words, "words", with_pairs="pairs" in steps))
    if features.characters:
        parts.append(_ngrams(features.characters, "characters", with_pairs=False))
    if features.lexicon:
        parts.append(make_pipeline(LexiconFeatures(lexicon, steps), MaxAbsScaler()))
    if features.encoding:
        parts.append(make_pipeline(FunctionTransformer(count_encodings), MaxAbsScaler()))
    for kind, options in features.vectors.items():
        parts.append(make_pipeline(Vectors(kind, options, seed), StandardScaler()))
    return make_union(*parts)


def count_encodings(documents: Sequence[Document]) -> NDArray[np.float64]:
    """Each post's words in capitals and its hashtags, counted on the text as it was written."""
    posts = ([word for word in one.text.split() if len(word) > 1] for one in documents)
    counts = [
        (sum(map(str.isupper, words)), sum(word[0] == "#" for word in words)) for words in posts
    ]
    return np.array(counts, float)


def _ngrams(options: WordOptions, unit: Unit, with_pairs: bool) -> object:
    counts = NGrams(unit, options.ngrams, options.min_posts)
    if with_pairs:
        counts = make_union(counts, NGrams("pairs", (1, 1), options.min_posts))
    return make_pipeline(counts, TfidfTransformer(sublinear_tf=True)) if options.tfidf else counts
