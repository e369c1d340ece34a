"""Texts to languages and probabilities, with one model."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwire.models.artifact import read_model
from moodwire.models.encoder import Encoder
from moodwire.models.engines import choose_engine
from moodwire.models.folded import FoldedEngine
from moodwire.models.language import EMOJI, LETTERS, UNDETERMINED, shipped_detector
from moodwire.models.settings import Device
from moodwire.models.vocabulary import Vocabulary
from moodwire.posts.record import LABELS, SkipReason


class Predictions(NamedTuple):
    """An entry for each text. The probabilities of a skipped text mean nothing."""

    probabilities: NDArray[np.float32]  # columns in the order of LABELS
    languages: list[str]
    skipped: list[SkipReason | None]


class Predictor:
    """For one thread at a time. Raises `ArtifactError` if `folder` is not a sound model."""

    def __init__(self, folder: Path, device: Device = "auto") -> None:
        manifest, model = read_model(folder)
        self.version = manifest.version
        self.languages = model.languages
        self.labels = model.labels
        self._columns = [LABELS.index(label) for label in model.labels]
        self._detector = shipped_detector()
        self._encoder = Encoder(model.cleaning, Vocabulary(model.pieces), self._detector)
        self._engine = choose_engine(model, device)
        engine = self._engine
        self._on_cpu = engine if isinstance(engine, FoldedEngine) else FoldedEngine(model.weights)
        self._feature_count = len(model.weights.hidden.kernel)

    def warm(self) -> None:
        """Do now whatever would slow the first batches."""
        self._engine.warm()
        self.predict(["Warming up"])

    def predict(
        self, texts: Sequence[str], tags: Sequence[str | None] | None = None
    ) -> Predictions:
        """`tags` are the platform's language tags, where there are any."""
        result = Predictions(np.zeros((len(texts), len(LABELS)), np.float32), [], [])
        for pieces, evidence in self._encoder.chunks(texts):
            rows = slice(len(result.languages), len(result.languages) + len(evidence))
            languages = self._detector.decide(evidence, tags and tags[rows])
            result.probabilities[rows, self._columns] = self._engine.predict(pieces)
            result.languages.extend(languages)
            result.skipped.extend(self._reasons_to_skip(languages, evidence))
        return result

    def features(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The network's pooled features, a row for each text. Always computed on the CPU."""
        none = np.empty((0, self._feature_count), np.float32)
        parts = (self._on_cpu.features(pieces) for pieces, _ in self._encoder.chunks(texts))
        return np.concatenate([none, *parts])

    def _reasons_to_skip(
        self, languages: list[str], evidence: NDArray[np.int32]
    ) -> list[SkipReason | None]:
        by_language: dict[str, SkipReason] = dict.fromkeys(
            set(languages).difference(self.languages), "unsupported_language"
        )
        reasons = list(map(by_language.get, languages))
        for post in np.flatnonzero(evidence[:, LETTERS] == 0).tolist():
            if not evidence[post, EMOJI]:
                reasons[post] = "no_text"
            elif languages[post] == UNDETERMINED:
                # Emoji alone are in no language, and still say how their writer feels.
                reasons[post] = None
        return reasons
