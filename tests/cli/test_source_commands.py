import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.fake_x import STREAM, FakeX, tweet
from tests.support.kafka import consume


@pytest.fixture
def x(monkeypatch):
    with FakeX() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def test_ingest_takes_x_and_an_idle_pipe_to_kafka_and_ends_on_sigterm(x, kafka_settings):
    x.send(tweet(101, "I love Zorbix"))
    broker, topic = kafka_settings.broker, f"{kafka_settings.topic_prefix}tweets.raw"
    arguments = ["ingest", "x", "file:-", "--brand", "zorbix=zorbix", "--broker", broker]
    command = [sys.executable, "-P", "-m", "moodwire.cli", *arguments, "--metrics-port", "0"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as ingest:
        try:
            print(json.dumps({"id": "102", "text": "Café"}), file=ingest.stdin, flush=True)
            assert any("x: connected" in line for line in ingest.stderr)
            messages = consume(broker, topic, until=lambda messages: len(messages) == 2)
            ingest.send_signal(signal.SIGTERM)
            assert ingest.wait(60) == 0, ingest.stderr.read()
        finally:
            ingest.kill()
    texts = {message.key(): json.loads(message.value())["text"] for message in messages}
    assert texts == {b"101": "I love Zorbix", b"102": "Café"}


def test_a_plan_without_streaming_exits_with_advice_and_no_token(cli, x, kafka_settings):
    x.refuse(STREAM, 403, {"reason": "client-not-enrolled", "detail": "Attach it to a Project"})
    done = cli("-v", "ingest", "x", "--brand", "zorbix=zorbix", "--broker", kafka_settings.broker)
    assert done.returncode == 1
    assert "may not include streaming" in done.stderr.splitlines()[-1]
    assert not any(text in done.stdout + done.stderr for text in (x.token, "Traceback", "Project"))


def test_recheck_sends_withdrawn_ids_to_kafka(cli, x, kafka_settings):
    x.remember(tweet(1, "Still here"))
    Path("ids.txt").write_text("1\n2\n")
    done = cli("recheck", "ids.txt", "--broker", kafka_settings.broker)
    assert done.returncode == 0, done.stderr
    (message,) = consume(kafka_settings.broker, f"{kafka_settings.topic_prefix}tweets.deleted")
    assert json.loads(message.value())["id"] == "2"


def test_import_states_the_cost_before_it_spends(cli, x):
    x.remember(tweet(1, "I love it"))
    Path("ids.txt").write_text('"1": "positive"\n"2": "negative"\n')
    assert "at most $0.01" in cli("import", "ids.txt", "--dry-run").stdout
    assert not x.requests
    done = cli("import", "ids.txt")
    assert "at most $0.01" in done.stderr
    assert "1 of 2 posts are in ids.corpus.jsonl; 1 are missing" in done.stdout


def test_import_pays_for_no_corpus_that_its_name_would_make_unreadable(cli, x):
    Path("ids.txt").write_text('"1": "positive"\n')
    assert "try --out corpus.jsonl" in cli("import", "ids.txt", "--out", "corpus.csv").stderr
    assert not x.requests
