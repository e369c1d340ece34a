"""Sentiment per brand, and what brands cost. Prints the tables of docs/brands.md.

python benchmarks/brands.py [choose|accuracy|speed] [--write] [--model DIR] [--data ../shared/data]
"""

import argparse
import gzip
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from moodwire.models import Classifier
from moodwire.models.brand_sentiment import PLACEHOLDER
from moodwire.models.passages import Passages
from moodwire.posts.brands import Brands
from moodwire.posts.record import LABELS, Post

# Half of the joined posts have no sentence end between their two parts.
JOINTS = [". ", ", but ", " and ", " "]
AIRLINES = (
    "klm airfrance british_airways americanair lufthansa airberlin easyjet ryanair singaporeair "
    "qantas etihadairways virginatlantic delta united emirates iberia transavia vueling swiss tui"
)
BATCH = 1_000
PAGE = Path(__file__).parents[1] / "docs" / "brands.md"

Table = Iterator[tuple[str, ...]]  # the heading, then the rows


class Case(NamedTuple):
    text: str
    target: str
    label: str


def read(path: Path) -> list[dict[str, str]]:
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def labelled(path: Path) -> tuple[Brands, dict[str, list[Case]]]:
    """Every target as a brand, and the rows by how many brands they name."""
    rows = [Case(row["text"], row["target"], row["label"]) for row in read(path)]
    rows = [row for row in rows if re.search(r"\w", row.target)]
    brands = Brands({row.target: '"' + row.target.replace('"', " ") + '"' for row in rows})
    found = brands.match([Post("", row.text) for row in rows])
    one, several = [], []
    for case, names in zip(rows, found, strict=True):
        # "obama" is no second target beside "barack obama".
        words = set(case.target.lower().split())
        others = [name for name in names if words.isdisjoint(name.lower().split())]
        if case.target in names:
            (several if others else one).append(case)
    return brands, {"one": one, "several": several, "two joined": joined(one)}


def joined(rows: list[Case]) -> list[Case]:
    """Posts made of two rows with different targets, each target with its own row's label."""
    chance = random.Random(0)
    rows = chance.sample(rows, len(rows))
    cases = []
    for first, second in zip(rows[::2], rows[1::2], strict=False):
        if first.target != second.target:
            text = first.text.rstrip(" .!?") + chance.choice(JOINTS) + second.text
            cases += [first._replace(text=text), second._replace(text=text)]
    return cases


def figures(cases: list[Case], labels: list[str | None]) -> str:
    """Accuracy and macro recall. A skipped post counts as wrong."""
    totals = Counter(case.label for case in cases)
    right = Counter(c.label for c, label in zip(cases, labels, strict=True) if c.label == label)
    recall = np.mean([right[label] / total for label, total in totals.items()])
    return f"{100 * right.total() / len(cases):.1f} / {100 * recall:.1f}"


def per_brand(classifier: Classifier, cases: list[Case]) -> list[str | None]:
    records = classifier([case.text for case in cases], "en")
    return [
        next((brand.label for brand in record.brands if brand.name == case.target), None)
        for case, record in zip(cases, records, strict=True)
    ]


def accuracy(classifier: Classifier, data: Path) -> Table:
    yield ("Test set", "Targets named", "Labels", "Whole post", "Names hidden", "Per brand")
    for name in ("en_target_dong", "en_target_semeval"):
        brands, groups = labelled(data / "test" / f"{name}.jsonl.gz")
        for group, cases in groups.items():
            texts = [case.text for case in cases]
            classifier.use_brands(None)
            plain = [record.label for record in classifier(texts, "en")]
            classifier.use_brands(brands)
            hidden = [record.label for record in classifier(texts, "en")]
            columns = plain, hidden, per_brand(classifier, cases)
            yield (name, group, f"{len(cases):,}", *(figures(cases, labels) for labels in columns))


Span = tuple[int, int]
Method = Callable[[str, list[Span], list[int]], list[str]]


def window(size: int) -> Method:
    def contexts(text: str, spans: list[Span], own: list[int]) -> list[str]:
        return [
            " ".join([*text[:start].split()[-size:], PLACEHOLDER, *text[end:].split()[:size]])
            for start, end in map(spans.__getitem__, own)
        ]

    return contexts


def every_passage(text: str, spans: list[Span], own: list[int]) -> list[str]:
    passages = Passages()
    passages.add(text, spans)
    return [passages.texts[passages.homes[mention]] for mention in own]


OTHER_METHODS: dict[str, Method] = {
    "Whole post, names hidden": lambda text, spans, own: [text],
    **{f"{size} words on each side": window(size) for size in (3, 6, 10)},
    "Always cut between brands": every_passage,
}


def choose(classifier: Classifier, data: Path) -> Table:
    """The candidate methods, on labels that the shipped model is not trained on."""
    brands, groups = labelled(data / "targets" / "en_target_dong.jsonl.gz")
    del groups["one"]
    yield ("Method", *(f"{name.capitalize()} ({len(cases):,})" for name, cases in groups.items()))
    classifier.use_brands(None)
    for name, method in OTHER_METHODS.items():
        yield (name, *(figures(c, judge(classifier, brands, c, method)) for c in groups.values()))
    classifier.use_brands(brands)
    yield ("Moodwire", *(figures(cases, per_brand(classifier, cases)) for cases in groups.values()))


def judge(
    classifier: Classifier, brands: Brands, cases: list[Case], method: Method
) -> list[str | None]:
    contexts, owners = [], []
    for number, case in enumerate(cases):
        found = brands.matcher.find([case.text], [False], PLACEHOLDER)
        brand = brands.names.index(case.target)
        terms = found.mentions[:, 1].tolist()
        own = [n for n, term in enumerate(terms) if brand in brands.matcher.brands_by_term[term]]
        texts = method(found.texts[0], found.mentions[:, 2:4].tolist(), own)
        contexts += texts
        owners += [number] * len(texts)
    totals = np.zeros((len(cases), len(LABELS)))
    for owner, record in zip(owners, classifier(contexts, "en"), strict=True):
        if record.probabilities:
            totals[owner] += [getattr(record.probabilities, label) for label in LABELS]
    return [LABELS[total.argmax()] if total.any() else "neutral" for total in totals]


def microseconds(work: Callable[[list[Post]], object], posts: list[Post]) -> str:
    """CPU time for each post: the best of five passes, so with warm word caches."""
    times = []
    for _ in range(5):
        started = time.process_time()
        for start in range(0, len(posts), BATCH):
            work(posts[start : start + BATCH])
        times.append(time.process_time() - started)
    return f"{min(times) / len(posts) * 1e6:,.1f}"


def speed(classifier: Classifier, data: Path) -> Table:
    texts = [each["text"] for each in read(data / "unlabelled" / "en_sentiment140.jsonl.gz")]
    texts = texts[:20_000]
    prose = " ".join(texts)
    inputs = {
        "Tweets": texts,
        "Each names a brand": [f"@KLM {text}" for text in texts],
        "Each names two": [f"@KLM {text} #Lufthansa" for text in texts],
        "25,000 characters, naming two": [
            f"KLM {prose[start : start + 25_000]} Lufthansa" for start in range(0, 10**6, 25_000)
        ],
    }
    names = [*AIRLINES.split(), *(f"brand{number}" for number in range(980))]
    sets = [Brands({name: f"{name} -jobs" for name in names[:count]}) for count in (0, 20, 1000)]
    yield ("Posts", "Score, no brands", "20 brands", "1,000 brands", "Match, 20", "Match, 1,000")
    for name, its_texts in inputs.items():
        posts = [Post(str(number), text) for number, text in enumerate(its_texts)]
        cells = []
        for brands in sets:
            classifier.use_brands(brands)
            cells.append(microseconds(classifier.score, posts))
        yield (name, *cells, *(microseconds(brands.match, posts) for brands in sets[1:]))


def main() -> None:
    parts = {"choose": choose, "accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all three")
    parser.add_argument("--model", help="default: the model that serves")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--write", action="store_true", help="put the tables in docs/brands.md")
    arguments = parser.parse_args()
    classifier = Classifier(arguments.model, device="cpu")
    print("Model", classifier.version)
    for part in [arguments.part] if arguments.part else parts:
        heading, *rows = parts[part](classifier, arguments.data)
        table = "".join(f"| {' | '.join(r)} |\n" for r in [heading, ["---"] * len(heading), *rows])
        print(f"\n{table}", end="")
        if arguments.write:
            page = re.sub(rf"(?m)^\| {heading[0]} \|.*\n(\|.*\n)+", table, PAGE.read_text("utf-8"))
            page = re.sub(r"(?<=with model `)[^`]+", classifier.version, page)
            PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
