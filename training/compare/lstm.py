"""An LSTM over the commonest words: embedding, LSTM, dropout, batch normalisation, dense."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from moodwire.models.engines import prepare_backend
from moodwire.posts.progress import progress_bar
from moodwire.training.compare.documents import Classes, Document
from moodwire.training.compare.vectors import Embedding, VectorOptions, train_embedding

log = logging.getLogger(__name__)
_PADDING, _UNKNOWN, _FIRST_WORD = range(3)


class Lstm(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        vocabulary_size: int = 1000,
        dimensions: int = 256,
        units: int = 500,
        dropout: float = 0.2,
        longest: int = 260,
        posts_per_step: int = 32,
        epochs: int = 3,
        embeddings: Embedding | None = None,
        random_state: int = 0,
    ) -> None:
        self.vocabulary_size = vocabulary_size
        self.dimensions = dimensions
        self.units = units
        self.dropout = dropout
        self.longest = longest
        self.posts_per_step = posts_per_step
        self.epochs = epochs
        self.embeddings = embeddings
        self.random_state = random_state

    def fit(self, documents: Sequence[Document], classes: Classes) -> Self:
        posts = [one.tokens for one in documents]
        common = Counter(word for post in posts for word in post).most_common(self.vocabulary_size)
        self.ids_ = {word: number for number, (word, _) in enumerate(common, _FIRST_WORD)}
        self.classes_, targets = np.unique(classes, return_inverse=True)
        self.network_ = self._build(posts)
        weights = compute_sample_weight("balanced", targets)
        random = np.random.default_rng(self.random_state)
        with progress_bar() as bar:
            task = bar.add_task("Training", total=self.epochs * len(posts))
            for epoch in range(1, self.epochs + 1):
                losses = []
                # Not by length, which would be faster: complaints run long, and a batch of one
                # class defeats the normalisation.
                order = random.permutation(len(posts))
                for rows, ids in self._batches(posts, order, self.posts_per_step):
                    losses.append(self.network_.train_on_batch(ids, targets[rows], weights[rows]))
                    bar.advance(task, len(rows))
                log.info("epoch %d of %d: loss %.4f", epoch, self.epochs, np.mean(losses))
        return self

    def predict(self, documents: Sequence[Document]) -> Classes:
        posts = [one.tokens for one in documents]
        answers = np.empty(len(posts), np.intp)
        by_length = np.argsort([len(post) for post in posts])
        for rows, ids in self._batches(posts, by_length, self.posts_per_step):
            answers[rows] = self.classes_[self.network_.predict_on_batch(ids).argmax(axis=1)]
        return answers

    def _build(self, posts: list[list[str]]) -> Any:
        prepare_backend()
        import keras

        keras.utils.set_random_seed(self.random_state)
        words = len(self.ids_) + _FIRST_WORD
        embedding = keras.layers.Embedding(words, self.dimensions, mask_zero=True)
        recurrent = keras.layers.LSTM(self.units)
        # It skips the padding either way, but Keras would warn that the mask ends here.
        recurrent.supports_masking = True
        network = keras.Sequential(
            [
                keras.Input((None,), dtype="int32"),
                embedding,
                recurrent,
                keras.layers.Dropout(self.dropout),
                # With Keras's 0.99, a short training ends before the averages have settled.
                keras.layers.BatchNormalization(momentum=0.9),
                keras.layers.Dense(len(self.classes_), activation="softmax"),
            ]
        )
        if self.embeddings:
            options = VectorOptions(self.dimensions, min_count=1)
            learned = train_embedding(self.embeddings, posts, options, self.random_state).wv
            table = embedding.get_weights()[0]
            table[_FIRST_WORD:] = learned[list(self.ids_)]
            embedding.set_weights([table])
        network.compile(
            keras.optimizers.Adam(global_clipnorm=1.0), "sparse_categorical_crossentropy"
        )
        return network

    def _batches(
        self, posts: list[list[str]], order: NDArray[np.intp], size: int
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int32]]]:
        lengths = np.array([min(len(post), self.longest) for post in posts])
        for rows in np.array_split(order, -(-len(order) // size)):
            ids = np.full((len(rows), max(1, lengths[rows].max())), _PADDING, np.int32)
            ids[:, 0] = _UNKNOWN
            for line, row in zip(ids, rows, strict=True):
                words = posts[row][: self.longest]
                line[: len(words)] = [self.ids_.get(word, _UNKNOWN) for word in words]
            yield rows, ids
