"""The posts and brands that the speed benchmarks share."""

import gzip
import json
import random
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BRANDS = (
    "amazon apple comcast delta easyjet facebook google klm microsoft netflix nike ryanair samsung "
    "spotify starbucks tesla twitter uber verizon ziggo"
)
BRAND_OPTIONS = [f"--brand={name}={name}" for name in BRANDS.split()]

Tweet = dict[str, Any]
Record = tuple[bytes, bytes]


def rows_of(pattern: str) -> list[Tweet]:
    rows = []
    for path in sorted(DATA.glob(pattern)):
        with gzip.open(path) as lines:
            rows += map(json.loads, lines)
    return rows


def real_tweets(count: int | None = None, pattern: str = "*") -> list[Tweet]:
    """Distinct texts in a fixed random order, with the language tags that they came with."""
    tags = {row["text"]: row.get("lang") for row in rows_of(f"unlabelled/{pattern}.jsonl.gz")}
    chosen = random.Random(1).sample(sorted(tags), min(count or len(tags), len(tags)))
    return [{"text": text, "lang": tags[text]} for text in chosen]


def raw_record(number: int, tweet: Tweet) -> Record:
    post_id = str(1_900_000_000_000_000_000 + number)
    fields = {"id": post_id, "created_at": "2027-01-02T09:00:00Z", "source": "x", **tweet}
    return post_id.encode(), json.dumps(fields, ensure_ascii=False).encode()


def raw_records(tweets: list[Tweet]) -> list[Record]:
    return [raw_record(*pair) for pair in enumerate(tweets)]


def write_lines(path: Path, records: list[Record]) -> Path:
    path.write_bytes(b"".join([value + b"\n" for _, value in records]))
    return path
