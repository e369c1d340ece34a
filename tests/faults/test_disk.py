"""The disk fills, or the process dies, while a model is published or the store is written.

A limit on file sizes stands in for the full disk: the kernel refuses the write part of the way in.
"""

import fcntl
import os
import resource
import signal
import subprocess
import sys

import pytest

from moodwire.models.artifact import read_model
from moodwire.models.registry import Registry
from moodwire.posts.atomic import folder_in_one_step, write_in_one_step
from moodwire.posts.record import encode
from moodwire.stream.monitor.database import reading, store_path
from moodwire.stream.publisher import Publisher
from tests.support.kafka import lag, produce
from tests.support.monitor import running_monitor, scored, stored_posts
from tests.support.worker import eventually, moodwire_process

# Python ignores the signal that comes with the refusal. Left alone, it kills in mid-write.
PROMOTE = """
import resource, signal, sys
from moodwire.cli.main import main
import moodwire.models.registry
signal.signal(signal.SIGXFSZ, signal.{handling})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
main()
"""


@pytest.mark.parametrize("handling", ["SIG_IGN", "SIG_DFL"], ids=["full", "killed"])
@pytest.mark.parametrize("writing", ["the model", "the promotion"])
def test_the_old_model_serves_until_a_promotion_is_whole(make_model, tmp_path, handling, writing):
    registry, new = Registry(tmp_path / "data"), make_model("new", 2)
    old = registry.promote(make_model("old", 1))
    if writing == "the promotion":
        registry.publish(new)
    published, room = registry.folders(), 5000 if writing == "the model" else 10
    program = PROMOTE.format(handling=handling, room=room)
    command = [sys.executable, "-PB", "-c", program, "models", "promote", new]
    failed = subprocess.run(command, capture_output=True, text=True)
    if handling == "SIG_IGN":
        assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
        assert not list((tmp_path / "data" / "models").glob(".*"))
    else:
        assert failed.returncode == -signal.SIGXFSZ
    assert read_model(registry.serving())[0].version == old
    assert registry.folders() == published
    assert registry.promote(new) == registry.serving().name != old
    assert not list((tmp_path / "data" / "models").glob(".*"))


def test_clearing_up_spares_a_write_under_way_and_other_peoples_files(tmp_path):
    (tmp_path / ".download.partial").touch()
    with folder_in_one_step(tmp_path / "slow") as staging:
        (staging / "weights").touch()
        write_in_one_step(tmp_path / "quick", b"")
    names = {path.name for path in tmp_path.rglob("*")}
    assert names == {".download.partial", "slow", "weights", "quick"}


async def test_a_monitor_whose_disk_fills_exits_and_loses_nothing(kafka_cluster, tmp_path, capfd):
    settings, topic, data = kafka_cluster.settings, kafka_cluster.topics.scored, tmp_path / "data"
    group, posts = f"{settings.topic_prefix}moodwire-monitor", [scored(n) for n in range(3000)]
    produce(settings.broker, topic, map(encode, posts[:100]))
    with moodwire_process("monitor", "--broker", settings.broker, "--console-port", 0) as monitor:
        await eventually(lambda: 'outcome="stored"} 100' in monitor.get("/metrics")[1])
        resource.prlimit(monitor.pid, resource.RLIMIT_FSIZE, (500_000, 500_000))
        produce(settings.broker, topic, map(encode, posts[100:]))
        assert monitor.wait(120) == 1
    assert capfd.readouterr().err.splitlines()[-1].startswith("moodwire: cannot use the store")
    assert lag(settings.broker, group, topic)

    def stored_ids():
        with reading(store_path(data)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            return sorted(int(post.id) for post in stored_posts(db))

    async with Publisher(kafka_cluster) as publisher, running_monitor(publisher, data):
        await eventually(lambda: stored_ids() == list(range(3000)))


def test_a_write_goes_on_while_another_program_locks_the_folder(tmp_path):
    lock = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    write_in_one_step(tmp_path / "labels.csv", b"whole")
    os.close(lock)
    assert (tmp_path / "labels.csv").read_bytes() == b"whole"
