"""/metrics and /healthz, for any process."""

import errno
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.aiohttp import make_aiohttp_handler

from moodwire.posts.errors import MoodwireError
from moodwire.stream.settings.metrics import MetricsSettings

log = logging.getLogger(__name__)

# Says what is wrong, or returns None when all is well.
Health = Callable[[], str | None]

_PORTS_PER_PART = 10
_ANY_PORT = 0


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
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        url = await _listen(runner, settings, default_port)
        log.info("Metrics at %s/metrics", url)
        yield url
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: MetricsSettings, default_port: int) -> str:
    host, chosen = settings.metrics_host, settings.metrics_port
    defaults = [*range(default_port, default_port + _PORTS_PER_PART), _ANY_PORT]
    for port in defaults if chosen is None else [chosen]:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise MoodwireError(
                    f"cannot serve metrics on {host}:{port}: {error.strerror}; "
                    "check --metrics-host and --metrics-port"
                ) from None
        else:
            return f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    raise MoodwireError(f"port {chosen} is in use; choose another with --metrics-port")
