"""The worker's metrics. They are updated once a batch, never once a post."""

import time
from collections.abc import Iterator, Sequence
from itertools import product
from operator import attrgetter
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from moodwire.models.classifier import Classifier
from moodwire.posts.record import LABELS, SkipReason
from moodwire.stream.lean_records import Fetched
from moodwire.stream.worker.scoring import Cause, Outcome

_BATCH_BUCKETS = (1, 4, 16, 64, 256, 1024, 4096, 16384)
_STAGE_BUCKETS = (0.0005, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2, 10)
_AGE_BUCKETS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5, 30, 120, 600, 3600, np.inf)
_timestamp = attrgetter("timestamp")


class WorkerMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"moodwire_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"moodwire_worker_{name}", meaning, registry=registry)

        self._scored = counter("posts_scored", "Results with a label.", "lang", "label")
        self._skipped = counter("posts_skipped", "Results without a label.", "reason")
        self._dead = counter("posts_dead", "Records that the worker sent to tweets.dead.", "reason")
        self.reloads = counter("reloads", "Hot reloads.", "kind", "outcome")
        self.lag = gauge("lag_records", "Records that wait in this worker's partitions.")
        self.partitions = gauge("partitions", "Partitions that this worker reads.")
        self.last_progress = gauge(
            "last_progress_timestamp_seconds", "When it last committed, or had nothing to do."
        )
        self._model = Info("moodwire_model", "The model that is serving.", registry=registry)
        self._batch_size = Histogram(
            "moodwire_batch_size_posts",
            "Records in a batch.",
            buckets=_BATCH_BUCKETS,
            registry=registry,
        )
        self._stages = Histogram(
            "moodwire_stage_seconds",
            "Time that a batch spent in each stage.",
            ["stage"],
            buckets=_STAGE_BUCKETS,
            registry=registry,
        )
        self._ages = _Ages()
        registry.register(self._ages)
        for reason in get_args(SkipReason):
            self._skipped.labels(reason)
        for cause in get_args(Cause):
            self._dead.labels(cause)
        for labels in product(("model", "brands"), ("loaded", "refused")):
            self.reloads.labels(*labels)

    def serve(self, classifier: Classifier) -> None:
        self._model.info({"version": classifier.version})
        for labels in product(classifier.languages, LABELS):
            self._scored.labels(*labels)

    def count(self, batch: Sequence[Fetched], outcome: Outcome) -> None:
        """Account for a batch that has been delivered."""
        # Only a model's own languages get a label, so `lang` is bounded.
        for (lang, verdict), posts in outcome.tally.items():
            if verdict in LABELS:
                self._scored.labels(lang, verdict).inc(posts)
            else:
                self._skipped.labels(verdict).inc(posts)
        for refusal in outcome.refusals:
            self._dead.labels(refusal.cause).inc()
        for stage, seconds in outcome.seconds.items():
            self._stages.labels(stage).observe(seconds)
        self._batch_size.observe(len(batch))
        written = np.array(list(map(_timestamp, batch)), float) / 1000
        # The oldest record format has no timestamps.
        self._ages.observe(np.maximum(time.time() - written[written > 0], 0))


class _Ages(Collector):
    """A histogram that takes a whole array in one call."""

    def __init__(self) -> None:
        self._bounds = np.array(_AGE_BUCKETS)
        self._counts = np.zeros(len(_AGE_BUCKETS), np.int64)
        self._sum = 0.0

    def observe(self, ages: NDArray[np.float64]) -> None:
        self._counts += np.bincount(self._bounds.searchsorted(ages), minlength=len(self._counts))
        self._sum += ages.sum()

    def collect(self) -> Iterator[HistogramMetricFamily]:
        names = map(floatToGoString, _AGE_BUCKETS)
        yield HistogramMetricFamily(
            "moodwire_post_age_seconds",
            "Time from a post's record on tweets.raw to the delivery of its result.",
            buckets=list(zip(names, self._counts.cumsum().tolist(), strict=True)),
            sum_value=self._sum,
        )
