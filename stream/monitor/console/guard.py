"""Who may use the console. Binding loopback is not enough: any web page can call it there."""

import base64
import hmac
import ipaddress
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from moodwire.posts.errors import MoodwireError
from moodwire.stream.serving import is_loopback
from moodwire.stream.settings.monitor import ConsoleSettings

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guard(settings: ConsoleSettings) -> Middleware:
    """Checks Host, Origin and the token of every request."""
    token = settings.console_token.reveal() if settings.console_token else ""
    listed = (settings.console_names or "").replace(",", " ").split()
    exposed = not is_loopback(settings.console_host)
    # A name of its own means that a proxy passes other machines' requests on.
    if (exposed or listed) and not token:
        raise MoodwireError(
            "a console that other machines can reach needs a token; "
            "set MOODWIRE_CONSOLE_TOKEN to a long random value"
        )
    names = {settings.console_host.lower(), *map(_host_of, listed)} - {""}

    def is_ours(host: str) -> bool:
        # Only a name can be pointed at us by a stranger's DNS.
        return host in names or is_loopback(host) or (exposed and _is_address(host))

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        if not is_ours(_host_of(host)):
            raise web.HTTPForbidden(text="unknown Host; list this name in --console-names\n")
        origin = request.headers.get("Origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise web.HTTPForbidden(text="requests from other sites are refused\n")
        if token and not hmac.compare_digest(_offered_token(request), token.encode()):
            raise web.HTTPUnauthorized(
                text="give MOODWIRE_CONSOLE_TOKEN as the password, with any user name\n",
                headers={"WWW-Authenticate": 'Basic realm="Moodwire", charset="UTF-8"'},
            )
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    return check


def _host_of(address: str) -> str:
    with suppress(ValueError):
        url = URL(address if "://" in address else f"http://{address}")
        return "" if "@" in address else url.raw_host or ""
    return ""


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _offered_token(request: web.Request) -> bytes:
    """A program sends a bearer token; a browser asks its user for a password."""
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(offered).partition(b":")[2]
    return offered.encode(errors="replace")
