"""Our CNN as a scikit-learn classifier of documents: one that exists, or one trained anew."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from moodwire.models.artifact import write_model
from moodwire.models.engines import prepare_backend
from moodwire.models.predictor import Predictor
from moodwire.models.registry import SHIPPED
from moodwire.posts.record import LABELS
from moodwire.training.compare.documents import Classes, Document
from moodwire.training.corpus import Corpus
from moodwire.training.metrics import SKIPPED
from moodwire.training.settings import NetworkSettings, TrainSettings

_VALIDATION_SHARE = 0.1


class _Cnn(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def _load(self, folder: Path, classes: Classes) -> Self:
        self.classes_ = np.unique(classes)
        self.predictor_ = Predictor(folder, "cpu")
        self.predictor_.warm()
        return self

    def predict(self, documents: Sequence[Document]) -> Classes:
        """Only the labels of the training posts are answered; a post that it skips is SKIPPED."""
        texts, tags = [one.text for one in documents], [one.language for one in documents]
        probabilities, _, reasons = self.predictor_.predict(texts, tags)
        answers = self.classes_[probabilities[:, self.classes_].argmax(axis=1)]
        return np.where([reason is None for reason in reasons], answers, SKIPPED)


class ServedCnn(_Cnn):
    """Learns nothing from the training posts but which labels there are."""

    def __init__(self, folder: Path = SHIPPED) -> None:
        self.folder = folder

    def fit(self, documents: Sequence[Document], classes: Classes) -> Self:
        return self._load(self.folder, classes)


class TrainedCnn(_Cnn):
    """What `moodwire train` would make of the training posts. It takes that command's settings."""

    def __init__(self, random_state: int = 0, **settings: Any) -> None:
        self.random_state = random_state
        self.settings = settings
        network = {key: value for key, value in settings.items() if key != "embeddings"}
        self._network = msgspec.convert(network, NetworkSettings)
        self._train = msgspec.convert(settings, TrainSettings)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"random_state": self.random_state, **self.settings}

    def fit(self, documents: Sequence[Document], classes: Classes) -> Self:
        prepare_backend()
        from moodwire.training.cnn import train_cnn
        from moodwire.training.train import plan_from_corpus

        network = msgspec.structs.replace(self._network, seed=self.random_state)
        texts, tags = [one.text for one in documents], [one.language for one in documents]
        corpus = Corpus(texts, list(tags), np.eye(len(LABELS), dtype=np.float32)[classes])
        training, held = corpus.split(_VALIDATION_SHARE, network.seed)
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
            plan = plan_from_corpus(training, [], network, self._train, Path(cache))
            write_model(train_cnn(plan, training, held)[0], Path(folder))
            return self._load(Path(folder), classes)
