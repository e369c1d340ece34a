from typing import Annotated

from msgspec import Meta, Struct

# Where each part serves by default. Further processes on one host take the ports that follow.
INGEST_PORT = 9310
WORKER_PORT = 9320
MONITOR_PORT = 9330
SYSTEM_PORT = 9340


class MetricsSettings(Struct, frozen=True):
    metrics_port: Annotated[
        Annotated[int, Meta(ge=0, le=65535)] | None,
        Meta(description="Port of /metrics and /healthz; by default a free one, which is logged."),
    ] = None
    metrics_host: Annotated[str, Meta(description="Address that the metrics server binds.")] = (
        "127.0.0.1"
    )
