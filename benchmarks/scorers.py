"""One scorer alone, in a process of its own so that its caches are cold. Prints JSON.

python -m benchmarks.scorers moodwire|fasttext|vader FILE FASTTEXT_MODEL
"""

import gc
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.processes import check_count
from benchmarks.tweets import rows_of

_BATCH = 2000
_VADER_NEUTRAL = 0.05

# Scores texts as its users would; and labels English texts, for accuracy.
Scorer = tuple[Callable[[list[str]], list[Any]], Callable[[list[str]], list[Any]]]


def moodwire(_model: str) -> Scorer:
    from moodwire.models import Classifier

    classifier = Classifier()
    classifier.warm()
    return classifier, lambda texts: [record.label for record in classifier(texts, "en")]


def fasttext(model: str) -> Scorer:
    from benchmarks.peers.fast import FastText, as_line

    peer = FastText(model)
    return (
        lambda texts: peer.score([{"text": text} for text in texts]),
        lambda texts: [next(iter(peer.sentiment(as_line(text)))) for text in texts],
    )


def vader(_model: str) -> Scorer:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    polarity = SentimentIntensityAnalyzer().polarity_scores

    def labels(texts: list[str]) -> list[str]:
        scores = (polarity(text)["compound"] for text in texts)
        return [
            "neutral" if abs(score) < _VADER_NEUTRAL else "positive" if score > 0 else "negative"
            for score in scores
        ]

    return labels, labels


def macro_recall(label: Callable[[list[str]], list[Any]]) -> float:
    """A skipped post counts as wrong."""
    rows = rows_of("test/en_tweeteval.jsonl.gz")
    hits: dict[str, list[bool]] = {}
    for row, answer in zip(rows, label([row["text"] for row in rows]), strict=True):
        hits.setdefault(row["label"], []).append(answer == row["label"])
    return sum(sum(right) / len(right) for right in hits.values()) / len(hits)


def main(name: str, path: str, model: str) -> None:
    texts = [json.loads(line)["text"] for line in Path(path).read_bytes().splitlines()]
    score, label = {"moodwire": moodwire, "fasttext": fasttext, "vader": vader}[name](model)
    gc.collect()
    started = time.process_time()
    results = sum(len(score(texts[at : at + _BATCH])) for at in range(0, len(texts), _BATCH))
    seconds = time.process_time() - started
    check_count(f"{name}'s results", results, len(texts))
    print(json.dumps({"rate": len(texts) / seconds, "recall": macro_recall(label)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
