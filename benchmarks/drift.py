"""Drift on ordinary corpora, which should stay under 1, and with made-up words mixed in.

python -m benchmarks.drift ../shared/data
"""

import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click
from msgspec.structs import replace

from moodwire.models.classifier import Classifier
from moodwire.models.registry import SHIPPED
from moodwire.posts.files.reader import read_batches
from moodwire.posts.record import BrandSentiment, Post
from moodwire.stream.monitor.batch import Batch
from moodwire.stream.monitor.drift import DriftMeter, LanguageDrift
from moodwire.stream.monitor.entry import place
from moodwire.stream.monitor.store import Store

POSTS, POSTS_AT_ONCE = 10_000, 500
AIRLINES = "multi_airlines_2019"
MADE_UP = [
    start + end for start in ("glor", "sniz", "frum", "draz") for end in ("ped", "zly", "bix")
]

classifier, meter, costs = Classifier(SHIPPED), DriftMeter(lambda: SHIPPED), []


def measure(posts: Sequence[Post]) -> list[LanguageDrift]:
    """Store the posts in their order, and measure after each few hundred."""
    found = []
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder, "db"))) as store:
        for start in range(0, len(posts), POSTS_AT_ONCE):
            entries, now = [], time.time() + start
            for number, post in enumerate(classifier.score(posts[start:][:POSTS_AT_ONCE]), start):
                brands = [BrandSentiment("brand", post.label, post.score)]
                stamped = replace(post, id=str(number), created_at=None, brands=brands)
                entries.append(place(stamped, now))
            store.add(Batch(entries), now)
            started = time.process_time()
            found += meter.measure(store.db).languages
            costs.append(time.process_time() - started)
    return found


def report(name: str, found: Sequence[LanguageDrift]) -> None:
    scores = defaultdict(list)
    for language in found:
        for signal, reading in language.signals.items():
            scores[signal].append(reading.score)
    worst = " | ".join(f"{max(each):.2f}" for each in scores.values())
    click.echo(f"| {name} | {sum(each.score >= 1 for each in found)} of {len(found)} | {worst} |")


def read(path: Path) -> list[Post]:
    return [post for batch in read_batches(path) for post in batch.posts][:POSTS]


def main(data: Path) -> None:
    click.echo(
        "| Posts | Readings at 1 or more | Unfamiliar words | New word | Confidence | Label mix |"
    )
    everything = []
    for path in sorted(data.glob("unlabelled/*.jsonl.gz")):
        if found := measure(read(path)):
            report(path.name.partition(".")[0], found)
            everything += found
    report("all of them", everything)
    english = [p for p in read(data / f"unlabelled/{AIRLINES}.jsonl.gz") if p.lang == "en"][:3000]
    for kinds, share in ((1, 0.2), (len(MADE_UP), 0.5), (len(MADE_UP), 1)):
        pick = random.Random(0)
        posts = [
            replace(post, text=f"{post.text} {pick.choice(MADE_UP[:kinds])}")
            if pick.random() < share
            else post
            for post in english
        ]
        report(
            f"{AIRLINES}, with one of {kinds} made-up words in {share:.0%} of the posts",
            measure(posts),
        )
    click.echo(f"A reading takes a median of {1000 * sorted(costs)[len(costs) // 2]:.0f} ms of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
