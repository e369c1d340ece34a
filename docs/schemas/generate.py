"""Writes each topic's JSON Schema. Run `python -m docs.schemas.generate` after a change."""

import json
from pathlib import Path

import msgspec

from moodwire.posts.record import DeadLetter, Deletion, Post, Scored
from moodwire.stream.monitor.records import Alert, Window
from moodwire.stream.topics import Topics

_TOPICS = Topics()
RECORD_TYPES = {
    _TOPICS.raw: Post,
    _TOPICS.deleted: Deletion,
    _TOPICS.scored: Scored,
    _TOPICS.dead: DeadLetter,
    _TOPICS.windows: Window,
    _TOPICS.alerts: Alert,
}


def files() -> dict[Path, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        Path(__file__).with_name(f"{topic}.json"): (
            json.dumps(dialect | msgspec.json.schema(record_type), indent=2) + "\n"
        )
        for topic, record_type in RECORD_TYPES.items()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
