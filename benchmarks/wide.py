"""Odd posts, many brands and each command at three sizes, to find costs that outgrow their input.

Run from the checkout: .venv/bin/python -m benchmarks.wide [--write]
"""

import argparse
import csv
import os
import random
import string
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.page import show_table
from benchmarks.processes import MOODWIRE, as_installed, check_count, megabytes
from benchmarks.tweets import (
    BRAND_OPTIONS,
    BRANDS,
    Tweet,
    raw_records,
    real_tweets,
    rows_of,
    write_lines,
)
from moodwire.models import Classifier
from tests.support.review_site import page, review

USUAL_POSTS, USUAL_FILE, USUAL_LABELS = 2_000, 10_000, 3_000
REVIEWS_ON_A_PAGE = 20
LONG_POST = 25_000


def kinds_of_posts() -> dict[str, list[str]]:
    """Ten times the usual number of each. The last four kinds are made from the first."""
    chance, count = random.Random(1), 10 * USUAL_POSTS
    english, dutch, turkish = (
        [tweet["text"] for tweet in real_tweets(count, files)]
        for files in ("en_sentiment140", "nl_parliament", "tr_*")
    )

    def some(characters: str, length: int) -> str:
        return "".join(chance.choices(characters, k=length))

    emoji = "".join(map(chr, range(0x1F600, 0x1F650)))
    cyrillic = str.maketrans(string.ascii_lowercase, "абцдефгхийклмнопярстувшжыз")
    name = string.ascii_letters + string.digits
    joined = " ".join(english)
    return {
        "English": english,
        "Dutch": dutch,
        "Turkish": turkish,
        "With a new mention and link": [
            f"@{some(name, 10)} {text} https://t.co/{some(name, 10)}" for text in english
        ],
        "With a dozen emoji": [f"{some(emoji, 4)} {text}{some(emoji, 8)}" for text in english],
        "In Cyrillic letters": [text.lower().translate(cyrillic) for text in english],
        "25,000 characters": [joined[n * LONG_POST : (n + 1) * LONG_POST] for n in range(50)],
    }


def classifier_table(write: bool) -> None:
    names = [*BRANDS.split(), *(f"brand{number}" for number in range(980))]
    classifier, rows = Classifier(), []
    for kind, texts in kinds_of_posts().items():
        row = [kind, f"{sum(map(len, texts)) / len(texts):,.0f}"]
        for brands, posts in (1, len(texts) // 10), (1, len(texts)), (1000, len(texts)):
            classifier.use_brands({name: name for name in names[:brands]})
            classifier.use_model()  # for an empty word cache
            started = time.process_time()
            check_count(kind, len(classifier(texts[:posts])), posts)
            row.append(f"{(time.process_time() - started) / posts * 1e6:,.1f}")
        started = time.process_time()
        for text in texts[:50]:
            classifier(text)
        rows.append([*row, f"{(time.process_time() - started) / 50 * 1e6:,.0f}"])
    heading = ["Posts", "Characters", "Usual", "Ten times", "And 1,000 brands", "One a call"]
    show_table(heading, rows, write)


def cost_of(command: list[str], folder: Path, *, may_refuse: bool = False) -> str:
    before, peak, quiet = os.times(), 0.0, subprocess.DEVNULL
    with subprocess.Popen([*MOODWIRE, *command], cwd=folder, stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            with suppress(IndexError):  # it has just ended
                peak = megabytes(process.pid, peak=True)
            time.sleep(0.02)
    refused = may_refuse and process.returncode == 1
    check_count(f"exit status of {command}", process.returncode, int(refused))
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return f"{seconds:.1f} s, {peak:.0f} MB{', refused' * refused}"


def write_inputs(folder: Path, tweets: list[Tweet]) -> None:
    folder.mkdir()
    write_lines(folder / "posts.jsonl", raw_records(tweets))
    labels = random.Random(1).choices(("negative", "neutral", "positive"), k=len(tweets))
    with (folder / "labelled.csv").open("w", encoding="utf-8", newline="") as file:
        texts = [tweet["text"] for tweet in tweets]
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])


def command_table(scratch: Path, write: bool) -> None:
    commands = {
        "score posts.jsonl": BRAND_OPTIONS,
        "score labelled.csv --out scored.csv": BRAND_OPTIONS,
        "evaluate labelled.csv": [],
        "run file:posts.jsonl --out scored.jsonl": BRAND_OPTIONS,
        "export": [],
        "labels queue --count 200": [],
        "dead-letters list": [],
        "models list": [],
    }
    tweets, sizes = real_tweets(10 * USUAL_FILE, "en_*"), (1, USUAL_FILE, 10 * USUAL_FILE)
    rows = [[f"`{command}`"] for command in commands]
    for size in sizes:
        write_inputs(folder := scratch / str(size), tweets[:size])
        as_installed(folder / "state")
        for row, (command, options) in zip(rows, commands.items(), strict=True):
            # One post leaves the queue empty.
            row.append(cost_of([*command.split(), *options], folder, may_refuse=size == 1))
    show_table(["Command", "1 post", *(f"{size:,} posts" for size in sizes[1:])], rows, write)


def write_labelled(folder: Path, tweets: list[Tweet]) -> None:
    (folder / "pages").mkdir(parents=True)
    with (folder / "labelled.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["text", "label", "created_at"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(tweets)
    for first in range(0, len(tweets), REVIEWS_ON_A_PAGE):
        some = tweets[first : first + REVIEWS_ON_A_PAGE]
        reviews = [
            review(tweet["text"], 5 if tweet["label"] == "positive" else 1) for tweet in some
        ]
        (folder / "pages" / f"{first}.html").write_text(page(*reviews), "utf-8")


def learning_table(scratch: Path, write: bool) -> None:
    commands = [
        "import pages --out reviews.jsonl",
        "labels import labelled.csv",
        "labels export",
        "labels status",
        "retrain labelled.csv --out retrained",
        "train labelled.csv --epochs 1 --out trained",
        "models promote trained",
        "compare labelled.csv --recipe tfidf-logreg --out compared",
        "study labelled.csv --runs 5 --out studied",
    ]
    tweets = [row for row in rows_of("train/en_semeval.jsonl.gz") if row.get("created_at")]
    sizes, rows = (100, USUAL_LABELS, 10 * USUAL_LABELS), [[f"`{one}`"] for one in commands]
    for size in sizes:
        write_labelled(folder := scratch / f"{size}-labels", random.Random(1).sample(tweets, size))
        as_installed(folder / "state")
        for row, command in zip(rows, commands, strict=True):
            may_refuse = command.startswith(("retrain", "study"))
            row.append(cost_of(command.split(), folder, may_refuse=may_refuse))
    show_table(["Learning command", *(f"{size:,} labels" for size in sizes)], rows, write)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["posts", "commands", "learning"])
    parser.add_argument("--write", action="store_true", help="refresh docs/speed.md")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        as_installed(Path(scratch))
        if arguments.only in (None, "posts"):
            classifier_table(arguments.write)
        if arguments.only in (None, "commands"):
            command_table(Path(scratch), arguments.write)
        if arguments.only in (None, "learning"):
            learning_table(Path(scratch), arguments.write)


if __name__ == "__main__":
    main()
