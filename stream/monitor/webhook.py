"""Alerts as messages for Slack's incoming webhooks. The URL is a secret, and never shown."""

import html
import logging
from typing import Literal

import aiohttp

from moodwire.posts.secret import Secret
from moodwire.stream.monitor.records import Alert
from moodwire.stream.sources.web import checked_url

log = logging.getLogger(__name__)

_HEADLINES = {"negative_share": "Negative posts are up", "volume": "Volume is up"}
_TIMEOUT = aiohttp.ClientTimeout(total=10)
# Slack's limit for a section.
_LONGEST_TEXT = 3000


class Webhook:
    def __init__(self, url: Secret) -> None:
        self._url = checked_url(url.reveal(), "MOODWIRE_WEBHOOK_URL")

    async def send(self, alert: Alert) -> Literal["sent", "refused", "unreachable"]:
        """Unless the alert was sent, the log says why."""
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT) as session,
                session.post(self._url, json=message(alert), allow_redirects=False) as response,
            ):
                if 200 <= response.status < 300:
                    return "sent"
                _warn(f"HTTP {response.status}")
                return "refused"
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only its class: its text has the URL.
            _warn(type(error).__name__)
            return "unreachable"


def message(alert: Alert) -> dict[str, object]:
    """Posts go in plain-text blocks only, where they can neither mention, link nor format."""
    headline = f"{_HEADLINES[alert.kind]} for {alert.brand}"
    lines = [f"{alert.summary} Since {alert.start:%Y-%m-%d %H:%M} UTC."]
    if alert.terms:
        lines.append("Rising: " + ", ".join(term.term for term in alert.terms))
    quotes = [f"“{' '.join(example.text.split())}”" for example in alert.examples]
    return {
        "text": _escaped(f"{headline}: {' '.join(lines)}"),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": _escaped(text)}}
            for text in (headline, "\n".join(lines), *quotes)
        ],
    }


def _warn(cause: str) -> None:
    log.warning("The webhook did not take an alert (%s); check MOODWIRE_WEBHOOK_URL", cause)


def _escaped(text: str) -> str:
    # Other chat servers take Slack's format, and page on a bare @channel.
    return html.escape(text, quote=False).replace("@", "@\u200b")[:_LONGEST_TEXT]
