"""Moodwire's commands as processes that are started again whenever they end."""

import asyncio
import os
import re
import signal
import sys
from collections import Counter
from contextlib import suppress

import aiohttp

from tests.support.kafka import free_port

_WORK_METRICS = {
    "ingest": "moodwire_source_posts_total",
    "worker": "moodwire_batch_size_posts_sum",
    "monitor": "moodwire_monitor_records_total",
}


class Part:
    """Does what Compose or systemd would: `run` returns only when the command has ended well."""

    def __init__(self, name, folder, command, *options):
        self.name, self.command, self.log = name, command, folder / f"{name}.log"
        self.exits = Counter()
        self._options, self._port, self._process = options, free_port(), None

    async def run(self, *arguments):
        line = (self.command, *arguments, *self._options, "--metrics-port", self._port)
        while True:
            with self.log.open("ab") as log:
                self._process = await asyncio.create_subprocess_exec(
                    sys.executable, "-P", "-m", "moodwire.cli", *map(str, line), stderr=log
                )
            try:
                self.exits[await self._process.wait()] += 1
            finally:
                self._signal(signal.SIGKILL)
            if self._process.returncode == 0:
                return

    async def kill(self):
        """Returns once a SIGKILL has hit, which it may not have if the process was just ending."""
        kills = self.exits[-signal.SIGKILL]
        while self.exits[-signal.SIGKILL] == kills:
            self._signal(signal.SIGKILL)
            await asyncio.sleep(0.1)

    async def stop(self):
        """Send SIGTERM, and say whether it ended well."""
        await self.until_healthy()
        self._signal(signal.SIGTERM)
        return await self._process.wait() == 0

    async def until_busy(self):
        """Wait until it is seen to take records."""
        before = None
        while True:
            _, text = await self._get("metrics")
            found = re.findall(rf"^{_WORK_METRICS[self.command]}\S* (\S+)", text, re.M)
            done = sum(map(float, found))
            if before is not None and done > before:
                return
            before = done
            await asyncio.sleep(0.3)

    async def until_healthy(self):
        while not await self.is_healthy():  # noqa: ASYNC110
            await asyncio.sleep(0.3)

    async def is_healthy(self):
        status, _ = await self._get("healthz")
        return status == 200

    async def _get(self, path):
        try:
            async with aiohttp.request("GET", f"http://127.0.0.1:{self._port}/{path}") as answer:
                return answer.status, await answer.text()
        except aiohttp.ClientError:
            return None, ""

    def _signal(self, number):
        if self._process and self._process.returncode is None:
            # `send_signal` may reap the process first, and its exit status is then lost.
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)
