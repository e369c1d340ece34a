"""Keeps a classifier on the promoted model and the current brands, while it goes on scoring."""

import asyncio
import logging
from pathlib import Path

from moodwire.models.classifier import Classifier
from moodwire.models.engines import start_numba_lightly
from moodwire.models.registry import Registry
from moodwire.models.settings import ModelSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.errors import MoodwireError
from moodwire.stream.worker.metrics import WorkerMetrics
from moodwire.stream.worker.process import return_free_memory

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


class Reloader:
    def __init__(
        self, settings: ModelSettings, data_dir: Path, brands: LiveBrands, metrics: WorkerMetrics
    ) -> None:
        self._registry, self._wanted = Registry(data_dir), settings.model
        self._brands, self._refused_brands = brands, brands.refused
        self._metrics = metrics
        folder = self._registry.resolve(self._wanted)
        # What was last tried, so that each state of a model is loaded, or refused, only once.
        self._tried: object = _fingerprint(folder)
        start_numba_lightly()
        self.classifier = Classifier(
            folder, brands=brands.current, device=settings.device, data_dir=data_dir
        )
        self.classifier.warm()
        metrics.serve(self.classifier)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await asyncio.to_thread(self.check)

    def check(self) -> None:
        self._check_model()
        self._check_brands()

    def _check_model(self) -> None:
        state: object = None
        try:
            folder = self._registry.resolve(self._wanted)
            state = _fingerprint(folder)
            if state != self._tried:
                return_free_memory()  # two models are about to be in it
                self.classifier.use_model(folder)
                return_free_memory()
                self._metrics.serve(self.classifier)
                self._metrics.reloads.labels("model", "loaded").inc()
                log.info("Now serving model %s", self.classifier.version)
        # Whatever is wrong with a new model, the old one can go on.
        except Exception as error:
            state = state or str(error)
            if state != self._tried:
                self._metrics.reloads.labels("model", "refused").inc()
                reason = error if isinstance(error, MoodwireError) else repr(error)
                log.error("Refused a model, so %s serves on: %s", self.classifier.version, reason)
        self._tried = state

    def _check_brands(self) -> None:
        if (brands := self._brands.poll()) is not self.classifier.brands:
            self.classifier.use_brands(brands)
            self._metrics.reloads.labels("brands", "loaded").inc()
        refused = self._brands.refused
        self._metrics.reloads.labels("brands", "refused").inc(refused - self._refused_brands)
        self._refused_brands = refused


def _fingerprint(folder: Path) -> object:
    """Changes when a file does, so a model that was caught half-written is tried again."""
    files = {path: path.stat() for path in folder.iterdir()}
    return folder, {path: (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in files.items()}
