"""Ctrl-C and SIGTERM ask for a clean stop."""

import asyncio
import logging
import signal

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def stop_on_signals() -> asyncio.Event:
    """An event that the first signal sets. A second signal ends the process at once."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def request_stop() -> None:
        log.info("Finishing the posts under way; press Ctrl-C again to quit at once")
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in _SIGNALS:
        loop.add_signal_handler(number, request_stop)
    return stop
