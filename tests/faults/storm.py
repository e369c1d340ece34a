"""Ingest, workers and the monitor on real Kafka, killed at random while every id is followed.

The full form, which takes about ten minutes: python -m tests.faults.storm
"""

import asyncio
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from moodwire.stream.topics import Topics
from tests.faults.accounts import BRAND, Inputs, audit
from tests.faults.parts import Part
from tests.support.fake_jetstream import FakeJetstream
from tests.support.kafka import KafkaServer, committed, lag, produce

_TOPICS = Topics()
_WORKERS, _MONITOR = "moodwire-worker", "moodwire-monitor"
# No part may call itself healthy this long after Kafka's last answer.
_NOTICE_SECONDS = 75
_LONGEST_SECONDS = 3600
_LIVE_POSTS_A_SECOND = 10


@dataclass(frozen=True)
class Plan:
    posts: int  # at least: they keep coming for as long as the faults do
    file_posts: int
    rate: int
    kills: dict[str, int]
    visits: int  # by a further worker, which joins and leaves
    freeze_seconds: int
    spread_seconds: int  # each kind of fault leaves its victim at work for about this long in all
    model: str = "shipped"


FULL = Plan(
    posts=5_000_000,
    file_posts=125_000,
    rate=20_000,
    kills={"files": 10, "live": 10, "worker": 15, "monitor": 15},
    visits=3,
    freeze_seconds=90,
    spread_seconds=150,
)


class Storm:
    def __init__(self, plan, folder, seed):
        self._plan, self._folder, self._dice = plan, folder, random.Random(seed)
        self._kafka, self._jetstream = KafkaServer(folder), FakeJetstream()
        self._inputs, self._calm = Inputs(), asyncio.Event()
        self._data, self._started = folder / "data", time.monotonic()

    async def run(self):
        """Return figures to report, and the discrepancies, which must all be 0."""
        with self._jetstream:
            self._parts = parts = self._build_parts()
            try:
                async with asyncio.timeout(_LONGEST_SECONDS), asyncio.TaskGroup() as self._tasks:
                    await self._rage()
                self._say("Counting")
                figures, errors = audit(self._inputs, self._kafka.address, self._data)
            finally:
                self._kafka.stop()
        exits = sum((part.exits for part in parts.values()), Counter())
        figures["SIGKILLs"] = exits[-signal.SIGKILL]
        figures["exits with an error"] = exits.total() - exits[0] - exits[-signal.SIGKILL]
        figures["seconds"] = round(time.monotonic() - self._started)
        errors["tracebacks"] = sum(p.log.read_text().count("Traceback") for p in parts.values())
        return figures, errors

    def _build_parts(self):
        common = ("--broker", self._kafka.address, "--data-dir", self._data)
        brand = ("--brand", f"{BRAND}={BRAND}")
        worker = ("worker", *brand, "--model", self._plan.model, "--device", "cpu")
        lines = {
            "files": ("ingest",),
            "live": ("ingest", "bluesky", *brand, "--bluesky-url", self._jetstream.ws_url),
            "worker": worker,
            "visitor": worker,
            "monitor": ("monitor", "--console-port", 0),
        }
        return {name: Part(name, self._folder, *line, *common) for name, line in lines.items()}

    async def _rage(self):
        parts, start = self._parts, self._tasks.create_task
        # They start before the broker does.
        for name in ("live", "worker", "monitor"):
            start(parts[name].run())
        await asyncio.to_thread(self._kafka.start)
        feeding = [start(self._feed_files()), start(self._feed_live())]
        # A source that has never saved a position starts from the present.
        await _until((self._data / "sources" / "bluesky.json").exists)
        kills = [start(self._kill(parts[name], count)) for name, count in self._plan.kills.items()]
        await asyncio.wait([*kills, start(self._visit()), start(self._break_broker())])
        done = await asyncio.to_thread(committed, self._kafka.address, _WORKERS, _TOPICS.raw)
        self._say(f"The faults are over, with {done:,} records through the workers")
        self._calm.set()
        await asyncio.wait(feeding)
        await self._drain()

    async def _feed_files(self):
        """A killed ingest is given its file again, as a file has no position."""
        plan, path = self._plan, self._folder / "posts.jsonl"
        while (short := self._inputs.posts < plan.posts) or not self._calm.is_set():
            share = 1 if short else 0.1
            self._inputs.write_file(path, round(plan.file_posts * share))
            await self._parts["files"].run(f"file:{path}", "--rate", plan.rate * share)
            poison = [self._inputs.unreadable_record()]
            await asyncio.to_thread(produce, self._kafka.address, _TOPICS.raw, poison)
            self._say(f"{self._inputs.posts:,} posts are in")

    async def _feed_live(self):
        while not self._calm.is_set():
            self._jetstream.send(self._inputs.live_event())
            await asyncio.sleep(1 / _LIVE_POSTS_A_SECOND)

    async def _kill(self, part, count):
        """Most kills come while the part takes records; every fifth, while it starts."""
        for number in range(1, count + 1):
            if number % 5:
                await self._let_work(part, faults=count)
                await part.until_busy()
            await asyncio.sleep(self._dice.uniform(0, 2))
            await part.kill()
            self._say(f"Killed {part.name}, {number} of {count}")

    async def _visit(self):
        visitor = self._parts["visitor"]
        for _ in range(self._plan.visits):
            await self._let_work(self._parts["worker"], faults=2 * self._plan.visits)
            running = self._tasks.create_task(visitor.run())
            await self._let_work(visitor, faults=2 * self._plan.visits)
            while not await visitor.stop():
                self._say("A worker could not finish its last batch")  # Kafka was away
            await running
            self._say("A worker joined and left")

    async def _break_broker(self):
        parts, kafka, seconds = self._parts, self._kafka, self._plan.freeze_seconds
        await self._let_work(parts["worker"], faults=3)
        self._say("Killing the broker")
        kafka.stop()
        await asyncio.to_thread(kafka.start)
        await self._let_work(parts["worker"], faults=3)
        self._say(f"Freezing the broker for {seconds} s")
        kafka.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(seconds)
        if seconds > _NOTICE_SECONDS:
            for name in ("worker", "visitor", "monitor"):
                assert not await parts[name].is_healthy(), f"{name} is healthy without Kafka"
        kafka.process.send_signal(signal.SIGCONT)

    async def _let_work(self, part, faults):
        await part.until_busy()
        await asyncio.sleep(self._dice.uniform(0, 2 * self._plan.spread_seconds / faults))

    async def _drain(self):
        """Stop each part once it has committed all that the one before it wrote."""
        parts, broker = self._parts, self._kafka.address
        await _until(lambda: not self._jetstream.unsent)
        last = str(self._jetstream.history[-1]["time_us"])
        await _until(lambda: last in (self._data / "sources" / "bluesky.json").read_text())
        assert await parts["live"].stop()
        await _until(lambda: not lag(broker, _WORKERS, _TOPICS.raw))
        assert await parts["worker"].stop()
        await _until(lambda: not lag(broker, _MONITOR, _TOPICS.scored, _TOPICS.dead))
        assert await parts["monitor"].stop()

    def _say(self, news):
        print(f"{time.monotonic() - self._started:4.0f} s  {news}", file=sys.stderr)  # noqa: T201


async def _until(condition):
    while not await asyncio.to_thread(condition):  # noqa: ASYNC110
        await asyncio.sleep(0.5)


def main():
    seed = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10**6)
    folder = Path(tempfile.mkdtemp(prefix="moodwire-storm-"))
    sys.stderr.write(f"Seed {seed}. Logs and data are in {folder}, and stay if the run fails.\n")
    figures, errors = asyncio.run(Storm(FULL, folder, seed).run())
    sys.stdout.writelines(f"{n:>11,}  {name}\n" for name, n in (figures | errors).items())
    if any(errors.values()):
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
