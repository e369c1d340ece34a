"""What the stand-ins for outside services share."""

import asyncio
import collections
import json
import threading

from aiohttp import web

HANG_UP = object()


class LoopbackServer:
    """An aiohttp app on a free loopback port, in its own thread, open inside a `with` block.

    `send` queues messages for its stream: they go to the open connection, or else the next one.
    """

    def __init__(self):
        self.app = web.Application()
        self.open_streams = 0
        self.most_open_streams = 0
        self.connections = 0
        self.keep_alive_seconds = 0.05
        self.unsent = collections.deque()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._start())
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if not self._loop.is_closed():
            self._call(self._runner.cleanup())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def send(self, *messages):
        """A dict is sent as JSON, and bytes as they are."""
        self.unsent.extend(json.dumps(m).encode() if isinstance(m, dict) else m for m in messages)

    def hang_up(self):
        """Close the connection once everything queued so far is sent."""
        self.unsent.append(HANG_UP)

    async def play(self, write, keep_alive):
        """Write what is queued until told to hang up. No `keep_alive_seconds` makes it mute."""
        self.connections += 1
        self.open_streams += 1
        self.most_open_streams = max(self.most_open_streams, self.open_streams)
        try:
            while True:
                while self.unsent:
                    message = self.unsent.popleft()
                    if message is HANG_UP:
                        return
                    await write(message)
                await asyncio.sleep(self.keep_alive_seconds or 0.05)
                if self.keep_alive_seconds and not self.unsent:
                    await keep_alive()
        except ConnectionError:
            pass
        finally:
            self.open_streams -= 1

    async def _start(self):
        self._runner = web.AppRunner(
            self.app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def _call(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
