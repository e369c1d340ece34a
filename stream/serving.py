"""Putting a web application on a port, for the metrics and the console alike."""

import errno
import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from moodwire.posts.errors import MoodwireError

_PORTS_TRIED = 10
_ANY_PORT = 0


@asynccontextmanager
async def serve(
    app: web.Application, name: str, host: str, port: int | None, default_port: int
) -> AsyncIterator[str]:
    """Serve until the block ends, and yield the URL. The flags are --NAME-host and --NAME-port."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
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
