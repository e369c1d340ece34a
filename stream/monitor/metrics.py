"""The monitor's metrics. The gauges come from the same tallies as the console's last hour."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge

from moodwire.posts.record import LABELS
from moodwire.stream.monitor.counts import CATEGORIES, Counts, total
from moodwire.stream.monitor.drift import LanguageDrift
from moodwire.stream.monitor.records import AlertKind
from moodwire.stream.monitor.store import Receipt

_OUTCOMES = ("stored", "edited", "repeated", "unbranded", "deleted", "dead")


class MonitorMetrics:
    def __init__(self, registry: CollectorRegistry, store: Path) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"moodwire_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"moodwire_{name}", meaning, labels, registry=registry)

        self._registry = registry
        self._posts = counter("brand_posts", "Labelled posts, each id once.", "brand", "label")
        self._records = counter("monitor_records", "Records, by what became of them.", "outcome")
        self.alerts = counter("brand_alerts", "Alerts raised.", "brand", "kind")
        self.deliveries = counter("webhook_deliveries", "Attempts to post an alert.", "outcome")
        self._net = gauge("brand_net_sentiment", "Net sentiment of the last hour.", "brand")
        self._share = gauge("brand_share_of_voice", "Share of voice of the last hour.", "brand")
        self._hour = gauge("brand_hour_posts", "Posts of the last hour.", "brand", "category")
        self._drift = gauge("drift_score", "From 1 up, the posts have drifted.", "lang", "signal")
        self._signal = gauge("drift_value", "What a drift score is made from.", "lang", "signal")
        self.lag = gauge("monitor_lag_records", "Records that wait for the monitor.")
        gauge("monitor_store_bytes", "Size of the store.").set_function(
            lambda: store.stat().st_size if store.exists() else 0
        )
        for outcome in _OUTCOMES:
            self._records.labels(outcome)
        for outcome in ("sent", "failed"):
            self.deliveries.labels(outcome)

    def count(self, receipt: Receipt) -> None:
        for outcome, records in receipt.outcomes.items():
            self._records.labels(outcome).inc(records)
        for (brand, label), posts in receipt.mentions.items():
            if label:
                self._posts.labels(brand, label).inc(posts)

    def show_hour(self, by_brand: Mapping[str, Counts]) -> None:
        """An hour without posts has no sentiment, which Prometheus spells NaN."""
        all_brands = total(by_brand.values())
        for gauge in (self._net, self._share, self._hour):
            gauge.clear()
        for brand, counts in by_brand.items():
            shown = (
                (self._net, counts.net_sentiment),
                (self._share, counts.share_of_voice(all_brands)),
            )
            for gauge, value in shown:
                gauge.labels(brand).set(math.nan if value is None else value)
            for category, posts in zip(CATEGORIES, counts, strict=True):
                self._hour.labels(brand, category).set(posts)
            for label in LABELS:
                self._posts.labels(brand, label)
            for kind in get_args(AlertKind):
                self.alerts.labels(brand, kind)

    def show_drift(self, languages: Sequence[LanguageDrift]) -> None:
        self._drift.clear()
        self._signal.clear()
        for language in languages:
            for name, signal in language.signals.items():
                self._drift.labels(language.lang, name).set(signal.score)
                self._signal.labels(language.lang, name).set(signal.value)

    def connected_sources(self) -> dict[str, bool]:
        """What an ingestor in this process says of each platform; `x-search` is one way to X."""
        connected: dict[str, bool] = {}
        for metric in self._registry.restricted_registry(["moodwire_source_connected"]).collect():
            for sample in metric.samples:
                platform = sample.labels["source"].partition("-")[0]
                connected[platform] = connected.get(platform, False) or bool(sample.value)
        return connected
