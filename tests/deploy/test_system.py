"""The compose file's commands as plain processes, on real Kafka and under a real Prometheus.

One system serves all these tests, and the last one takes its sources away.
"""

import csv
import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid

import jsonschema
import pytest

from moodwire.stream.topics import Topics
from tests.deploy.compose import (
    ROOT,
    PlainCompose,
    is_healthy,
    output,
    program,
    read_services,
    wait_for,
)
from tests.support.fake_x import FakeX, tweet
from tests.support.kafka import consume, produce
from tests.support.sentences import labelled_sentences

pytestmark = pytest.mark.timeout(400)

BOARDS = [json.loads(p.read_text()) for p in sorted(ROOT.glob("deploy/grafana/dashboards/*.json"))]
PANELS = [panel for board in BOARDS for panel in board["panels"] if panel["type"] != "row"]
GRAFANA_VARIABLES = {"$__rate_interval": "1m", "$__range": "3h", "$brand": ".+"}


@pytest.fixture(scope="module")
def system(request, tmp_path_factory):
    """The default services, and beside the demo's an ingestor as `MOODWIRE_SOURCES=x` gives it."""
    program("prometheus")
    services = read_services()
    broker, prefix = request.getfixturevalue("kafka_address"), f"{uuid.uuid4().hex[:8]}."
    with FakeX() as x, PlainCompose(tmp_path_factory.mktemp("compose"), broker, prefix) as system:
        system.services, system.x = services, x
        x.send(*(tweet(number, f"I love Zorbix {number}") for number in range(101, 106)))
        x_ingest = read_services(MOODWIRE_SOURCES="x", **x.env)["ingest"]
        system.start("ingest", x_ingest, MOODWIRE_X_API_URL=x.url)
        system.demo = system.start("ingest", services["ingest"])
        system.monitor = system.start("monitor", services["monitor"])
        for _ in range(services["worker"]["deploy"]["replicas"]):
            system.start("worker", services["worker"])
        parts = list(system.processes)
        system.start_prometheus(services["prometheus"])
        for part in parts:
            wait_for(lambda part=part: is_healthy(part), f"{part.name}'s health check")
        yield system


def expand(query):
    for variable, value in GRAFANA_VARIABLES.items():
        query = query.replace(variable, value)
    return query


def shown(system, title, by):
    """What the panel with this title shows now."""
    [panel, *_] = [panel for panel in PANELS if panel["title"] == title]
    return system.query(expand(panel["targets"][0]["expr"]), by)


def documented(system, language):
    """The example in docs/topics.md, pointed at this system."""
    [code] = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/topics.md").read_text(), re.S)
    code = code.replace("127.0.0.1:9092", system.broker)
    return re.sub(r"tweets\.\w+", lambda topic: system.topic_prefix + topic[0], code)


def test_two_workers_share_the_partitions(system):
    def shares():
        return list(system.query("moodwire_worker_partitions").values())

    wait_for(lambda: shares() == [2, 2], "a rebalance")


def test_every_panel_has_data(system):
    queries = {expand(target["expr"]) for panel in PANELS for target in panel["targets"]}
    deadline = time.monotonic() + 120
    while (queries := {q for q in queries if not system.query(q)}) and time.monotonic() < deadline:
        time.sleep(1)
    assert not queries


def test_every_rule_reads_metrics_that_exist(system):
    names = set(re.findall(r"moodwire_\w+", (ROOT / "deploy/prometheus/alerts.yml").read_text()))
    for name in names:
        wait_for(lambda name=name: system.query(name), name)


def test_the_demo_incident_shows_as_an_alert(system):
    wait_for(lambda: shown(system, "Brand alerts", "brand").get("Zorbix"), "the alert")


def test_the_console_takes_only_the_token_that_was_made_for_it(system):
    url = f"http://127.0.0.1:{system.monitor.env['MOODWIRE_CONSOLE_PORT']}/"
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(url)
    token = (system.monitor.root / "data/console-token").read_text().strip()
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    with urllib.request.urlopen(request) as answer:
        assert b"Moodwire" in answer.read()


def test_real_records_fit_their_schemas(system):
    produce(system.broker, system.topic_prefix + Topics().raw, [b"not a post"])
    produce(system.broker, system.topic_prefix + Topics().deleted, [b'{"id": "101"}'])
    for topic in Topics():
        schema = json.loads((ROOT / f"docs/schemas/{topic}.json").read_text())
        validator = jsonschema.Draft202012Validator(schema)
        messages = consume(system.broker, system.topic_prefix + topic, until=len)
        for message in messages[:500]:
            if message.value() != b"not a post":
                validator.validate(json.loads(message.value()))


def test_the_documented_consumer_prints_complaints(system):
    code = documented(system, "python")
    assert len([line for line in code.splitlines() if line]) <= 10
    with subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE) as consumer:
        line = consumer.stdout.readline()
        consumer.kill()
    assert re.match(rb"(Zorbix|Quellon|Plimvo|Nuvrano) -\d\S* \S", line)


def test_the_documented_kcat_commands_write_and_read(system):
    program("kcat")

    def printed():
        return subprocess.check_output(["sh", "-ec", documented(system, "sh")]).splitlines()

    results = wait_for(lambda: [line for line in printed() if b'"ticket-1"' in line], "a result")
    assert json.loads(results[0])["label"] == "positive"


def test_both_workers_take_a_model_from_the_train_profile(system):
    train = system.services["train"]
    with (system.volume("input") / "labelled.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["text", "lang", "label"])
        writer.writeheader()
        writer.writerows(labelled_sentences())
    version = output(system.start("train", train, MOODWIRE_EPOCHS="1", MOODWIRE_DIMENSIONS="8"))
    assert version not in shown(system, "Model", "version")

    output(system.start("train", train, "models", "promote", version))

    wait_for(lambda: shown(system, "Model", "version") == {version: 2}, "both reloads")
    [_, new_model] = BOARDS[0]["annotations"]["list"]
    assert version in system.query(new_model["expr"], "version")

    def scored_everywhere(messages):
        return len({m.partition() for m in messages if version.encode() in m.value()}) == 4

    posts = [(str(n).encode(), b'{"id": "%d", "text": "I love it"}' % n) for n in range(1000, 1100)]
    produce(system.broker, system.topic_prefix + Topics().raw, posts)
    consume(system.broker, system.topic_prefix + Topics().scored, until=scored_everywhere)


def test_an_outage_shows_as_one_and_not_as_a_steady_mood(system):
    wait_for(lambda: system.query('moodwire_source_posts_total{source="x"} == 5'), "five posts")
    stopped = time.time()
    system.x.stop()
    wait_for(lambda: shown(system, "Sources", "source") == {"demo": 1, "x": 0}, "x to be down")
    last_posts = shown(system, "Last post", "source")
    assert stopped - 600 < last_posts["x"] / 1000 < stopped
    assert shown(system, "Net sentiment", "brand")

    system.demo.kill()

    wait_for(lambda: shown(system, "Sources", "source") == {"demo": 0, "x": 0}, "all to be down")
    assert shown(system, "Last post", "source").keys() == last_posts.keys()
    [source_down, _] = BOARDS[0]["annotations"]["list"]
    assert system.query(source_down["expr"], "source").keys() == {"demo", "x"}
    assert system.query("moodwire_brand_net_sentiment")
    for title in ("Net sentiment", "Net sentiment, hourly", "Negative share, hourly"):
        assert not shown(system, title, "brand")
