"""Good samples, damaged at random, give a sound result or a message for the user.

Queries, files and the platforms' JSON are also fuzzed in tests/posts, from their own grammars.
"""

import gzip
import hashlib
import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from moodwire.models.artifact import read_model
from moodwire.models.classifier import Classifier
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import BadPostError, decode_post, decode_scored, encode
from moodwire.posts.reviews.page import Page
from moodwire.posts.wire import bluesky, x
from moodwire.stream.lean_records import Fetched
from moodwire.stream.monitor.batch import decode_batch
from moodwire.stream.sources.messages import parse
from moodwire.stream.topics import Topics
from moodwire.stream.worker.scoring import score_batch
from tests.support.fake_jetstream import event
from tests.support.fake_x import tweet
from tests.support.files import read, save
from tests.support.monitor import NOON

RECORDS = Path(__file__).parents[1] / "samples" / "records-format-1"
ODD_VALUES = [
    *(b"null", b"true", b"[]", b"{}", b'""', b"[[]]", b"0", b"-1", b"0.5", b"1e999", b"9" * 30),
    *(b'"\\ud83d"', b'"\\u0000"', b'"0001-01-01T00:00:00+23:59"', b'"9999-12-31T23:59:59-23:59"'),
]
_VALUE = re.compile(rb'(?<=:) ?(?:"[^"]*"|[\w.-]+|\[[^][]*\]|\{[^{}]*\})')


def damaged(sample, count):
    """Up to three changes each: an odd JSON value, a wrong byte, or a stretch cut or doubled."""
    dice = random.Random(0)
    for _ in range(count):
        content = sample
        for _ in range(dice.randint(1, 3)):
            values = [found.span() for found in _VALUE.finditer(content)]
            start = dice.randrange(len(content) + 1)
            end = start + dice.randint(1, 12)
            patch = dice.choice([b"", dice.randbytes(1), content[start:end] * 2])
            if values and dice.random() < 0.7:
                (start, end), patch = dice.choice(values), dice.choice(ODD_VALUES)
            content = content[:start] + patch + content[end:]
        yield content


def records(topic, count):
    values = damaged((RECORDS / f"{topic}.json").read_bytes(), count)
    return [Fetched(topic, 0, offset, None, None, value) for offset, value in enumerate(values)]


def test_every_raw_record_gives_a_result_or_a_dead_letter(sample_model):
    classifier = Classifier(sample_model, brands={"zorbix": "zorbix"})
    outcome = score_batch(records("tweets.raw", 5000), classifier, largest=10**6)
    results = outcome.results.lines.text.tobytes().splitlines()
    assert len(results) + len(outcome.refusals) == 5000
    assert {refusal.cause for refusal in outcome.refusals} == {"invalid"}
    assert all(refusal.dead_letter(10**6) for refusal in outcome.refusals)
    assert len(results) > 100
    assert all(encode(decode_scored(result)) == result for result in results)


@pytest.mark.parametrize("topic", ["tweets.scored", "tweets.deleted", "tweets.dead"])
def test_no_record_stops_the_monitor(monitor_store, topic):
    for number, record in enumerate(batch := records(topic, 2000)):
        record.value = re.sub(rb'"id": ?"\w', b'"id":"%d' % number, record.value)
    decoded = decode_batch(batch, Topics(), NOON)
    assert len(decoded.entries + decoded.deleted_ids + decoded.dead_letters) == 2000
    assert monitor_store.add(decoded, NOON).outcomes["dead"]


@pytest.mark.parametrize(
    ("wire", "message"), [(x, tweet(1, "hello", at=NOON)), (bluesky, event(1, "hello"))]
)
def test_a_live_message_gives_posts_or_a_reason(wire, message):
    posts = []
    for line in damaged(json.dumps(message).encode(), 3000):
        with suppress(BadPostError):
            posts += wire.read(parse(line))
    assert len(posts) > 100
    assert all(decode_post(encode(post)) == post for post in posts)


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("a.csv", b'id,date,text\n1,03/04/2026 9:05 PM,"a, ""b"""\n2,13/04/2026 10:00,c\n'),
        ("a.json", b'{"posts": [{"id": 1, "date": "2026-03-04", "text": "a", "lang": "en"}]}'),
        ("a.jsonl.gz", gzip.compress(b'{"id": "1", "text": "a"}\n' * 3, mtime=0)),
    ],
    ids=["csv", "json", "gzip"],
)
def test_a_file_gives_posts_or_a_message(name, sample):
    rows = []
    for content in damaged(sample, 400):
        with suppress(MoodwireError):
            rows += read(save(name, content))[0]
    assert rows
    assert all(decode_post(encode(row.post)) == row.post for row in rows)


def test_a_review_page_gives_reviews_or_leaves_them_out():
    rating = {"ratingValue": "4", "bestRating": 5, "worstRating": 1}
    review = {"@type": "Review", "@id": "r", "reviewBody": "Fine", "reviewRating": rating}
    review |= {"author": {"name": "A"}, "datePublished": "2026-03-04", "inLanguage": "en"}
    sample = f'<script type="application/ld+json">{json.dumps(review)}</script>'.encode()
    reviews = [one for page in damaged(sample, 1000) for one in Page("page", page).reviews]
    assert len(reviews) > 100
    assert all(1 <= one.stars <= 5 and encode(one) for one in reviews)


@pytest.mark.parametrize("name", ["manifest.json", "model.json"])
def test_a_model_opens_or_is_refused(make_model, name):
    folder, refusals = make_model(), 0
    manifest = json.loads((folder / "manifest.json").read_text())
    for content in damaged((folder / name).read_bytes(), 200):
        manifest["files"][name] = hashlib.sha256(content).hexdigest()
        (folder / "manifest.json").write_text(json.dumps(manifest))
        (folder / name).write_bytes(content)
        try:
            read_model(folder)
        except MoodwireError:
            refusals += 1
    assert 0 < refusals < 200
