"""Putting a web application on a port, for the metrics and the console alike."""

import errno
import ipaddress
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from moodwire.posts.errors import MoodwireError

log = logging.getLogger(__name__)

_PORTS_TRIED = 10
_ANY_PORT = 0


@asynccontextmanager
async def serve(
    app: web.Application, name: str, host: str, port: int | None, default_port: int
) -> AsyncIterator[str]:
    """Serve until the block ends, and yield the URL. The flags are --NAME-host and --NAME-port."""
    log.addFilter(_hide_request)
    runner = web.AppRunner(app, logger=log, access_log=None, shutdown_timeout=1)
    await runner.setup()
    defaults = [*range(default_port, default_port + _PORTS_TRIED), _ANY_PORT]
    try:
        for candidate in defaults if port is None else [port]:
            if await _listen(runner, name, host, candidate):
                break
        else:
            raise MoodwireError(f"port {port} is in use; choose another with --{name}-port")
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _hide_request(record: logging.LogRecord) -> bool:
    """aiohttp quotes the line of a request that it cannot parse, which may hold the token."""
    if record.exc_info and isinstance(record.exc_info[1], HttpProcessingError):
        record.msg, record.exc_info = f"{record.msg}: it is not valid HTTP", None
    return True


async def _listen(runner: web.AppRunner, name: str, host: str, port: int) -> bool:
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return False
        raise MoodwireError(
            f"cannot serve {name} on {host}:{port}: {error.strerror}; "
            f"check --{name}-host and --{name}-port"
        ) from None
    return True
