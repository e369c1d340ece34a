"""Runs `moodwire compare` on the public corpora, for the tables of docs/compare.md."""

import argparse
import gzip
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "compare.md"
NGRAMS = ["ngram", "ngram-lex", "ngram-lex-enc", "tfidf-top500"]
TOKENS = ["tfidf-logreg", "word2vec-gbt"]
# Each table's first heading, with its training file, test file and recipes.
TABLES = {
    "English": ("en_semeval", "en_tweeteval", [*NGRAMS, "char-ngram", "cnn-word2vec"]),
    "French": ("fr_umsab", "fr_umsab", [*TOKENS, "ngram-lex-enc"]),
    "Turkish": ("tr_telecom", "tr_telecom", [*TOKENS, *NGRAMS, "char-ngram"]),
    "Reviews": (None, None, ["grid", "lstm", "lstm-small", "tfidf-logreg"]),
}
WRITE_UPS = {
    ("English", "tfidf-top500"): "macro F1 50.8, its best",
    ("French", "word2vec-gbt"): "accuracy 68 ± 2",
    ("French", "tfidf-logreg"): "TF-IDF 7 points below word2vec",
}
REVIEWS_TO_LEARN, REVIEWS_TO_TEST = 3000, 2000
TWO_CLASSES = "1=negative,2=negative,3=positive,4=positive,5=positive"


def compare(*arguments: object) -> dict:
    command = [sys.executable, "-P", "-m", "moodwire.cli", "compare", "--json"]
    done = subprocess.run([*command, *map(str, arguments)], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def review_files(data: Path, scratch: Path) -> list[object]:
    lines = gzip.decompress((data / "reviews" / "en_trustpilot.jsonl.gz").read_bytes()).splitlines()
    random.Random(0).shuffle(lines)
    training, test = scratch / "training.jsonl", scratch / "test.jsonl"
    training.write_bytes(b"\n".join(lines[:REVIEWS_TO_LEARN]))
    test.write_bytes(b"\n".join(lines[-REVIEWS_TO_TEST:]))
    shorter = scratch / "recipes.toml"
    shorter.write_text('[recipes.lstm]\nbased_on = "lstm"\noptions.epochs = 1\n')
    labels = ["--label-column", "stars", "--label-map", TWO_CLASSES]
    return [training, "--test", test, "--recipes", shorter, *labels]


def rows_of(table: str, data: Path, recipes: list[str]) -> tuple[dict[str, list[str]], str]:
    training, test, usual = TABLES[table]
    with tempfile.TemporaryDirectory() as scratch:
        files = [data / f"train/{training}.jsonl.gz", "--test", data / f"test/{test}.jsonl.gz"]
        files = files if training else review_files(data, Path(scratch))
        found = compare(*files, *(f"--recipe={name}" for name in recipes or [*usual, "cnn"]))
    rows = {}
    for name, result in found["recipes"].items():
        low, high = result["intervals"]["macro_f1"]
        rows[f"`{name}`"] = [
            f"{100 * result['accuracy']:.1f}",
            f"{100 * result['macro_recall']:.1f}",
            f"{100 * result['macro_f1']:.1f} ± {50 * (high - low):.1f}",
            "" if name == "cnn" else f"{result['training_seconds']:.0f}",
            f"{float(format(result['posts_per_second'], '.2g')):,.0f}",
            WRITE_UPS.get((table, name), ""),
        ]
    return rows, found["model"]


def write(table: str, rows: dict[str, list[str]], model: str) -> None:
    """Rows that were not measured again stay as they are."""
    page = PAGE.read_text("utf-8")
    body = re.search(rf"(?m)^\| {table} \|.*\n.*\n((?:\|.*\n)*)", page)
    lines = {line.split()[1]: line for line in body[1].splitlines(keepends=True)}
    lines |= {name: f"| {' | '.join([name, *cells])} |\n" for name, cells in rows.items()}
    page = page[: body.start(1)] + "".join(lines.values()) + page[body.end(1) :]
    if "`cnn`" in rows:
        page = re.sub(r"(?<=the shipped model, `)[^`]+", model, page)
    PAGE.write_text(page, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=TABLES, help="default: all four")
    parser.add_argument("--recipe", action="append", default=[], help="default: the table's own")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--write", action="store_true", help="put the rows in docs/compare.md")
    arguments = parser.parse_args()
    for table in [arguments.table] if arguments.table else TABLES:
        rows, model = rows_of(table, arguments.data, arguments.recipe)
        for name, cells in rows.items():
            print(table, name, *cells, sep=" | ", flush=True)
        if arguments.write:
            write(table, rows, model)


if __name__ == "__main__":
    main()
