"""HTTP as the live sources use it."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret
from moodwire.stream.serving import is_loopback
from moodwire.stream.sources.retry import Interruption

# aiohttp refuses a line of more than twice this.
_BUFFER_BYTES = 2**20
_QUOTED_CHARACTERS = 300


def checked_url(text: str, setting: str, secure: str = "https") -> URL:
    """The URL, if it is encrypted or stays on this machine. Without a scheme, it is encrypted."""
    try:
        url = URL(text.strip() if "://" in text else f"{secure}://{text.strip()}")
    except ValueError:
        url = URL()
    if not url.host or url.user or url.password or url.scheme not in (secure, secure[:-1]):
        raise MoodwireError(f"{setting} is not a plain address; write it as {secure}://HOST")
    if url.scheme != secure and not is_loopback(url.host):
        raise MoodwireError(
            f"{setting} is unencrypted, which is allowed on loopback only; use {secure}://"
        )
    return url


def checked_token(token: Secret | None, setting: str, where_from: str) -> Secret:
    value = token.reveal().removeprefix("Bearer ") if token else ""
    if not value:
        raise MoodwireError(f"{setting} is not set; set it to {where_from}")
    if not re.fullmatch(r"[!-~]+", value):
        raise MoodwireError(f"{setting} holds a space or an odd character; copy the token again")
    return Secret(value)


def quoted(text: object, token: Secret | None = None) -> str:
    """A server's words, made fit for one line of a log."""
    words = str(text).replace(token.reveal(), str(token)) if token else str(text)
    return "".join(filter(str.isprintable, " ".join(words.split())[:_QUOTED_CHARACTERS]))


def refusal(status: int, detail: str = "", not_before: float = 0) -> Interruption:
    reason = f"HTTP {status} {detail}".strip()
    return Interruption("rate_limit" if status == 429 else "http", reason, not_before)


@asynccontextmanager
async def session(
    silence_seconds: float, token: Secret | None = None
) -> AsyncIterator[aiohttp.ClientSession]:
    """A session in which every network failure is an `Interruption`."""
    timeout = aiohttp.ClientTimeout(connect=30, sock_read=silence_seconds)
    headers = {"Authorization": f"Bearer {token.reveal()}"} if token else None
    try:
        async with aiohttp.ClientSession(
            timeout=timeout, headers=headers, read_bufsize=_BUFFER_BYTES
        ) as opened:
            yield opened
    except aiohttp.WSServerHandshakeError as error:
        raise refusal(error.status) from None
    except (aiohttp.ClientError, HttpProcessingError, TimeoutError) as error:
        if isinstance(error, aiohttp.SocketTimeoutError) or type(error) is TimeoutError:
            raise Interruption("silence", f"nothing came for {silence_seconds:g} s") from None
        raise Interruption("network", quoted(error, token) or type(error).__name__) from None
