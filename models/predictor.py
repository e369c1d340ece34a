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
from moodwire.models.language import (
    EMOJI,
    LANGUAGES,
    LETTERS,
    UNDETERMINED,
    Languages,
    languages_of_tags,
    names_of,
    shipped_detector,
)
from moodwire.models.settings import Device
from moodwire.models.vocabulary import Vocabulary
from moodwire.posts.record import LABELS, SkipReason

SKIP_REASONS: tuple[SkipReason | None, ...] = (None, "unsupported_language", "no_text")
_JUDGED, _UNSUPPORTED, _NO_TEXT = range(len(SKIP_REASONS))


class Predictions(NamedTuple):
    """An entry for each text. The probabilities of a skipped text mean nothing."""

    probabilities: NDArray[np.float32]  # columns in the order of LABELS
    languages: list[str]
    skipped: list[SkipReason | None]


class Findings(NamedTuple):
    """`Predictions` as arrays alone."""

    probabilities: NDArray[np.float32]
    languages: Languages
    skipped: NDArray[np.int64]  # indices into SKIP_REASONS


class Predictor:
    """For one thread at a time. Raises `ArtifactError` if `folder` is not a sound model."""

    def __init__(self, folder: Path, device: Device = "auto") -> None:
        manifest, model = read_model(folder)
        self.version = manifest.version
        self.languages = model.languages
        self.labels = model.labels
        self._columns = [LABELS.index(label) for label in model.labels]
        self._skipping = _skipping(model.languages)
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
        found = self.find(texts, languages_of_tags(tags or [None] * len(texts)))
        skipped = list(map(SKIP_REASONS.__getitem__, found.skipped.tolist()))
        return Predictions(found.probabilities, names_of(found.languages), skipped)

    def find(self, texts: Sequence[str], tagged: Languages) -> Findings:
        probabilities = np.zeros((len(texts), len(LABELS)), np.float32)
        languages, skipped = np.empty((2, len(texts)), np.int64)
        rows = slice(0, 0)
        for pieces, evidence in self._encoder.chunks(texts):
            rows = slice(rows.stop, rows.stop + len(evidence))
            probabilities[rows, self._columns] = self._engine.predict(pieces)
            languages[rows] = self._detector.decide(evidence, tagged[rows])
            has_letters, has_emoji = np.sign(evidence[:, LETTERS]), np.sign(evidence[:, EMOJI])
            skipped[rows] = self._skipping[has_letters, has_emoji, languages[rows]]
        return Findings(probabilities, languages, skipped)

    def features(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The network's pooled features, a row for each text. Always computed on the CPU."""
        none = np.empty((0, self._feature_count), np.float32)
        parts = (self._on_cpu.features(pieces) for pieces, _ in self._encoder.chunks(texts))
        return np.concatenate([none, *parts])


def _skipping(supported: Sequence[str]) -> NDArray[np.int64]:
    """Why a post is skipped, by whether it has letters, whether it has emoji, and its language."""
    reasons = np.empty((2, 2, len(LANGUAGES)), np.int64)
    reasons[:] = [_JUDGED if language in supported else _UNSUPPORTED for language in LANGUAGES]
    reasons[0, 0] = _NO_TEXT
    # Emoji alone are in no language, and still say how their writer feels.
    reasons[0, 1, LANGUAGES.index(UNDETERMINED)] = _JUDGED
    return reasons
