"""/metrics and /healthz, for any process."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.aiohttp import make_aiohttp_handler

from moodwire.stream.serving import serve
from moodwire.stream.settings.metrics import MetricsSettings

log = logging.getLogger(__name__)

# Says what is wrong, or returns None when all is well.
Health = Callable[[], str | None]


@asynccontextmanager
async def serve_metrics(
    settings: MetricsSettings, registry: CollectorRegistry, health: Health, default_port: int
) -> AsyncIterator[str]:
    """Serve until the block ends, and yield the server's URL."""

    async def report_health(_: web.Request) -> web.Response:
        problem = health()
        return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)

    ProcessCollector(namespace="moodwire", registry=registry)
    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler(registry))
    app.router.add_get("/healthz", report_health)
    address = settings.metrics_host, settings.metrics_port
    async with serve(app, "metrics", *address, default_port) as url:
        log.info("Metrics at %s/metrics", url)
        yield url
