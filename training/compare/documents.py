"""What flows through a pipeline: a post, and after the text steps its words."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from moodwire.models.cleaning import Cleaning
from moodwire.models.encoder import Encoder
from moodwire.models.language import UNDETERMINED, language_of_tag, names_of, shipped_detector
from moodwire.models.vocabulary import RESERVED, Vocabulary

# Indices into LABELS.
Classes = NDArray[np.intp]


class Document(Struct, gc=False):
    text: str
    language: str
    words: Sequence[str] = ()
    pairs: Sequence[str] = ()

    @property
    def tokens(self) -> list[str]:
        return [*self.words, *self.pairs]


def documents_of(texts: Sequence[str], tags: Sequence[str | None]) -> list[Document]:
    """A post's language is its tag, or is detected if it has none."""
    documents = [
        Document(text, language_of_tag(tag)) for text, tag in zip(texts, tags, strict=True)
    ]
    if untagged := [one for one in documents if one.language == UNDETERMINED]:
        detector = shipped_detector()
        encoder = Encoder(Cleaning(), Vocabulary(list(RESERVED)), detector)
        evidence = [part for _, part in encoder.chunks([one.text for one in untagged])]
        detected = names_of(detector.decide(np.concatenate(evidence), np.zeros(len(untagged), int)))
        for document, language in zip(untagged, detected, strict=True):
            document.language = language
    return documents


class Stage(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A part of a pipeline that learns in `fit_transform`."""

    def fit(self, documents: Sequence[Document], classes: Classes | None = None) -> Self:
        self.fit_transform(documents, classes)
        return self

    def __sklearn_is_fitted__(self) -> Any:
        return True
