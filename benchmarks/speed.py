"""Moodwire beside its peers, and every speed target, in one run. See docs/speed.md.

Run from the checkout, on a quiet Linux machine: .venv/bin/python -m benchmarks.speed [--write]
It starts the Kafka of ../shared/tools/kafka unless --broker names one, and needs 7 GB of disk.
"""

import argparse
import gc
import json
import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import worker
from benchmarks.peers import fast
from benchmarks.processes import MOODWIRE, PYTHON, as_installed, check_count, run
from benchmarks.report import Figures, report
from benchmarks.tweets import Record, raw_records, real_tweets, rows_of, write_lines
from tests.support.kafka import KafkaServer

POSTS, PLAIN_POSTS, TEACHER_POSTS = 250_000, 5_000, 48
SOAK_POSTS, SOAK_RELOADS = 10_000_000, 50
SECONDS = 20
TRIALS = 2
PARTS = ("start", "scorers", "files", "pipelines", "plain", "responsiveness", "memory")


class Benchmark:
    """Each part adds to `figures`. Where there are `TRIALS`, ours and the peer's take turns."""

    def __init__(self, folder: Path, broker: str, arguments: argparse.Namespace) -> None:
        self.folder, self.broker, self.arguments = folder, broker, arguments
        self.figures: Figures = {}
        self.all_records = raw_records(real_tweets(POSTS // 5 if arguments.quick else None))
        self.records = self.all_records[:POSTS]
        self.fasttext_model = folder / "sentiment.bin"
        self.fast_peer = [*PYTHON, "benchmarks.peers.fast", self.fasttext_model]
        rows = rows_of("train/*.jsonl.gz")
        fast.train(random.Random(1).sample(rows, len(rows)), self.fasttext_model)
        gc.freeze()  # or scanning the tweets would show up as latency

    def start(self) -> None:
        command = [*MOODWIRE, "score", self._file("one", self.records[:1])]
        run(*command)  # compiles the kernels, if this is the first start ever
        runs = [run(*command) for _ in range(5)]
        check_count("results of score", runs[0].output.count("\n"), 1)
        self.figures["start"] = statistics.median(each.wall_seconds for each in runs)

    def scorers(self) -> None:
        path = self._file("some", self.records)
        for name in ["vader", *["moodwire", "fasttext"] * TRIALS]:
            output = run(*PYTHON, "benchmarks.scorers", name, path, self.fasttext_model).output
            for kind, value in json.loads(output).items():
                self._keep_best(f"{name} {kind}", value)
        if self.arguments.teacher:
            script = Path(fast.__file__).with_name("teacher.py")
            sample = self._file("sample", self.records[:TEACHER_POSTS])
            output = run(
                self.arguments.teacher_python, script, self.arguments.teacher, sample
            ).output
            self.figures["teacher rate"] = TEACHER_POSTS / float(output)

    def files(self) -> None:
        posts, results = len(self.all_records), self.folder / "results.jsonl"
        path = self._file("all", self.all_records)
        commands = {
            "score": [*MOODWIRE, "score", path, "--out", results],
            "fast file": [*self.fast_peer, "file", path, results],
        }
        for name, command in commands.items():
            self.figures[name] = posts / run(*command).cpu_seconds
            check_count(f"results of {name}", results.read_bytes().count(b"\n"), posts)
            results.unlink()
        cluster = worker.new_topics(self.broker)
        ingest = run(*MOODWIRE, "ingest", f"file:{path}", *worker.kafka_options(cluster))
        worker.await_records(cluster, cluster.topics.raw, posts)
        self.figures["ingest"] = posts / ingest.cpu_seconds
        self.figures["file posts"] = posts

    def pipelines(self) -> None:
        for _ in range(TRIALS):
            self._keep_best("worker", worker.our_rate(self.broker, self.records)[0])
            peer = worker.peer_rate(self.broker, self.records, [*self.fast_peer, "kafka"])
            self._keep_best("fast peer", peer)
        # Twice the posts, so that each worker's word cache gets as warm as a lone one's.
        rate, shares = worker.our_rate(self.broker, self.all_records[: 2 * POSTS], 2)
        self.figures |= {"two workers": rate, "share": max(shares), "posts": len(self.records)}

    def plain(self) -> None:
        command = [*PYTHON, "benchmarks.peers.plain"]
        self.figures["plain"] = worker.peer_rate(self.broker, self.records[:PLAIN_POSTS], command)

    def responsiveness(self) -> None:
        seconds = SECONDS // 2 if self.arguments.quick else SECONDS
        self.figures["new broker"] = worker.warm_broker(self.broker, self.records, seconds)
        self.figures |= worker.responsiveness(self.broker, self.records, seconds)

    def memory(self) -> None:
        scale = 10 if self.arguments.quick else 1
        soak = worker.soak(self.broker, self.records, SOAK_POSTS // scale, SOAK_RELOADS // scale)
        sizes, half = soak.after_reloads, len(soak.after_reloads) // 2
        self.figures |= {
            "peak memory": soak.peak,
            "early memory": min(sizes[:half]),
            "late memory": min(sizes[half:-1]),
            "last memory": sizes[-1],
        }

    def _file(self, name: str, records: list[Record]) -> Path:
        return write_lines(self.folder / f"{name}.jsonl", records)

    def _keep_best(self, name: str, value: float) -> None:
        self.figures[name] = max(value, self.figures.get(name, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--quick", action="store_true", help="few posts, to try the benchmark")
    parser.add_argument("--write", action="store_true", help="refresh docs/speed.md")
    parser.add_argument("--teacher", metavar="FOLDER", help="also time this transformer")
    parser.add_argument("--teacher-python", default=sys.executable, help="one that has torch")
    arguments = parser.parse_args()
    if arguments.write and (arguments.quick or arguments.only):
        parser.error("--write needs a whole run")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        as_installed(folder / "state")
        load = os.getloadavg()[0]
        broker = arguments.broker or stack.enter_context(KafkaServer(folder)).address
        benchmark = Benchmark(folder, broker, arguments)
        try:
            for part in arguments.only or PARTS:
                started = time.monotonic()
                getattr(benchmark, part)()
                print(f"Measured {part} in {time.monotonic() - started:.0f} s", file=sys.stderr)
        except BaseException:
            report(benchmark.figures | {"load": load}, write=False)
            raise
    sys.exit(not report(benchmark.figures | {"load": load}, arguments.write))


if __name__ == "__main__":
    main()
