"""Keeps aiokafka's log readable: in an outage it repeats the same errors many times a second."""

import logging
import time

_LOGGERS = ("", ".conn", ".consumer.fetcher", ".consumer.group_coordinator", ".producer.sender")
_QUIET_SECONDS = 30
# It reports these as faults, but they are how a group starts and how its members change.
_ROUTINE = ("GroupCoordinatorNotAvailableError", "because it is rebalancing")

_last_shown: dict[object, float] = {}


def calm_client_logs() -> None:
    for name in _LOGGERS:
        logging.getLogger(f"aiokafka{name}").addFilter(_is_news)
    # That records expired before they were read is news, which it reports only at this level.
    logging.getLogger("aiokafka.consumer.fetcher").setLevel(logging.INFO)
    # Below this level it logs whole requests, the login with its password among them.
    logging.getLogger("aiokafka.conn").setLevel(logging.INFO)


def _is_news(record: logging.LogRecord) -> bool:
    now, origin = time.monotonic(), (record.name, record.lineno)
    if now < _last_shown.get(origin, -_QUIET_SECONDS) + _QUIET_SECONDS:
        return False
    if any(words in record.getMessage() for words in _ROUTINE):
        return False
    _last_shown[origin] = now
    return True
