from prometheus_client import CollectorRegistry, Counter, Gauge

DROP_REASONS = ("malformed", "undelivered")
DISCONNECT_REASONS = ("closed", "silence", "network", "http", "rate_limit", "budget")


class SourceMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"moodwire_source_{name}", meaning, ["source"], registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            labels = ("source", *labels)
            return Counter(f"moodwire_source_{name}", meaning, labels, registry=registry)

        self.connected = gauge("connected", "1 while the source is being read.")
        self.last_post = gauge("last_post_timestamp_seconds", "When the last post was read.")
        self.queue = gauge("queue_bytes", "Read, and not yet delivered to Kafka.")
        self.posts = counter("posts_total", "Posts delivered to Kafka.")
        self.deletions = counter("deletions_total", "Deletions delivered to Kafka.")
        self.dropped = counter("dropped_total", "Read, but not delivered as posts.", "reason")
        self.disconnects = counter("disconnects_total", "Connections lost or refused.", "reason")

    def start_at_zero(self, source: str) -> None:
        for metric in (self.connected, self.last_post, self.queue, self.posts, self.deletions):
            metric.labels(source)
        for reason in DROP_REASONS:
            self.dropped.labels(source, reason)
        for reason in DISCONNECT_REASONS:
            self.disconnects.labels(source, reason)
