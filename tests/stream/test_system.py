"""`moodwire run` and `moodwire demo`, from sources to the output file."""

import asyncio
import gzip
import io
import json
import signal
import time
from types import SimpleNamespace

import pytest
from prometheus_client import CollectorRegistry, Counter
from rich.console import Console

from moodwire.models.classifier import Classifier
from moodwire.models.settings import ModelSettings, StateSettings
from moodwire.posts.brands import LiveBrands
from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import encode
from moodwire.stream.settings.metrics import MetricsSettings
from moodwire.stream.settings.monitor import MonitorSettings
from moodwire.stream.system.output import Copier
from moodwire.stream.system.run import Plan, System
from moodwire.stream.system.summary import Summary
from tests.support.fake_x import FakeX, tweet
from tests.support.kafka import free_port, produce
from tests.support.worker import SAMPLE_MODEL, TEXT, eventually, moodwire_process, post, results


def write_posts(path, count, text=TEXT):
    path.write_bytes(b"".join(post(number, text)[1] + b"\n" for number in range(count)))
    return f"file:{path}"


def read_results(path):
    whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return list(map(json.loads, whole_lines))


def ids_in(path):
    return sorted(int(result["id"]) for result in read_results(path))


def system(names, out, **settings):
    return System(
        Plan(
            names=names,
            out=out,
            brands=LiveBrands(dict),
            model=ModelSettings(str(SAMPLE_MODEL), "cpu"),
            state=StateSettings(out.parent / "data"),
            metrics=MetricsSettings(0),
            monitor=MonitorSettings(console_port=0),
            **settings,
        )
    )


async def test_a_file_is_scored_as_the_classifier_would_and_replaces_old_results(tmp_path):
    out = tmp_path / "out.jsonl.gz"
    out.write_bytes(b"from an earlier run")
    await system([write_posts(tmp_path / "in.jsonl", 1)], out).run()
    result = json.loads(gzip.decompress(out.read_bytes()))
    expected = json.loads(encode(Classifier(SAMPLE_MODEL)(TEXT)))
    assert result | {"source": None} == expected


async def test_nothing_is_dropped_from_a_large_file_with_a_slow_output(tmp_path, monkeypatch):
    """Each partition gets 15 MB, three times what the embedded broker keeps."""
    write, pauses = Copier._write, iter([2])

    def write_slowly(copier, records):
        time.sleep(next(pauses, 0.01))
        write(copier, records)

    monkeypatch.setattr(Copier, "_write", write_slowly)
    source = write_posts(tmp_path / "in.jsonl", 3000, f"{TEXT} https://example.com/{'a' * 20_000}")
    await system([source], tmp_path / "out.jsonl").run()
    assert ids_in(tmp_path / "out.jsonl") == list(range(3000))


async def test_on_kafka_it_ends_when_scored_and_writes_no_old_results(kafka_cluster, tmp_path):
    produce(kafka_cluster.settings.broker, kafka_cluster.topics.scored, [post(-1)])
    source, out = write_posts(tmp_path / "in.jsonl", 5000), tmp_path / "out.jsonl"
    await system([source], out, kafka=kafka_cluster.settings).run()
    assert ids_in(out) == list(range(5000))


async def test_a_file_that_cannot_be_read_leaves_old_results_alone(tmp_path):
    source, out = tmp_path / "in.jsonl.gz", tmp_path / "out.jsonl"
    source.write_bytes(b"\x1f\x8b but no gzip")
    write_posts(out, 1)
    with pytest.raises(MoodwireError, match=r"in\.jsonl\.gz"):
        await system([f"file:{source}"], out).run()
    assert ids_in(out) == [0]


async def test_the_output_may_not_be_an_input(tmp_path):
    source = write_posts(tmp_path / "in.jsonl", 1)
    with pytest.raises(MoodwireError, match="would overwrite"):
        await system([source], tmp_path / "in.jsonl").run()
    assert ids_in(tmp_path / "in.jsonl") == [0]


async def test_posts_from_x_and_a_file_arrive_scored_on_kafka(kafka_cluster, tmp_path, monkeypatch):
    source, out = write_posts(tmp_path / "in.jsonl", 1000), tmp_path / "out.jsonl"
    out.write_bytes(post(-1)[1] + b"\n")  # no run could bring this back, so it is set aside
    options = ["--broker", kafka_cluster.settings.broker, "--model", SAMPLE_MODEL, "--out", out]
    with FakeX() as x:
        for name, value in x.env.items():
            monkeypatch.setenv(name, value)
        for number in range(1000, 1100):
            x.send(tweet(number, "I love Zorbix, it is wonderful"))
        with moodwire_process("run", "x", source, "--brand", "zorbix", *options) as run:
            scored = await asyncio.to_thread(results, kafka_cluster, ids=1100)
            run.send_signal(signal.SIGTERM)
            assert run.wait(120) == 0
    assert all(result["label"] for result in scored)
    assert sum(bool(result["brands"]) for result in scored) == 100
    assert ids_in(out) == list(range(1100))
    assert ids_in(tmp_path / "1.out.jsonl") == [-1]


async def test_the_demo_drains_on_ctrl_c_and_leaves_nothing_behind(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("MOODWIRE_BROKER", f"127.0.0.1:{free_port()}")
    out = tmp_path / "out.jsonl"
    with moodwire_process("demo", "--model", SAMPLE_MODEL, "--out", out) as demo:
        await eventually(lambda: demo.get("/healthz")[0] == 200 and read_results(out))
        demo.send_signal(signal.SIGINT)
        assert demo.wait(120) == 0
    scored, log = read_results(out), capfd.readouterr().err
    assert f"Done: {len(scored):,} posts" in log
    assert "Traceback" not in log
    assert "kcat -C -b 127.0.0.1:" in log
    assert {"en", "nl"} <= {result["lang"] for result in scored}
    assert not (tmp_path / "data").exists()


def test_the_summary_shows_posts_and_brands_as_plain_text():
    registry, classifier = CollectorRegistry(), Classifier(SAMPLE_MODEL)
    posts = Counter("moodwire_brand_posts", "", ["brand", "label"], registry=registry)
    posts.labels("[blink]Zorbix", "negative").inc(3)
    posts.labels("[blink]Zorbix", "positive").inc(1)
    worker = SimpleNamespace(classifier=classifier, latest=[classifier("[/bold] \x1b[2J\nwiped")])
    console = Console(file=io.StringIO(), width=100)
    console.print(
        Summary(registry, worker, SimpleNamespace(progress=0.5), {"Kafka": "127.0.0.1:1"}).render()
    )
    words = " ".join(console.file.getvalue().split())
    assert "[blink]Zorbix 4 75% 0% 25%" in words
    assert "[/bold] [2J wiped" in words
