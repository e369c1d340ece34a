"""The storm's short form. Its full form is `python -m tests.faults.storm`."""

import pytest

from moodwire.posts.record import encode
from tests.faults.accounts import Inputs, audit
from tests.faults.storm import Plan, Storm
from tests.support.kafka import produce
from tests.support.monitor import add, scored


@pytest.mark.timeout(600)
@pytest.mark.usefixtures("kafka_tool")
async def test_no_post_is_lost_when_every_part_and_the_broker_are_killed(tmp_path, sample_model):
    plan = Plan(
        posts=20_000,
        file_posts=10_000,
        rate=2_000,
        kills={"files": 1, "live": 1, "worker": 1, "monitor": 1},
        visits=1,
        freeze_seconds=3,
        spread_seconds=1,
        model=sample_model,
    )
    figures, errors = await Storm(plan, tmp_path, seed=0).run()
    assert errors == dict.fromkeys(errors, 0)
    assert figures["posts"] >= plan.posts
    assert figures["SIGKILLs"] == sum(plan.kills.values())


def test_the_audit_finds_what_is_missing(embedded_cluster, monitor_store, tmp_path):
    inputs, broker = Inputs(), embedded_cluster.settings.broker
    inputs.write_file(tmp_path / "posts.jsonl", posts=22)
    inputs.live_event()
    results = [(str(n).encode(), encode(scored(n))) for n in range(1, 22)]
    produce(broker, embedded_cluster.topics.scored, [*results, (b"other", encode(scored(1)))])
    add(monitor_store, scored(20))
    figures, errors = audit(inputs, broker, tmp_path / "data")
    assert figures["repeated results"] == 1
    assert {name: count for name, count in errors.items() if count} == {
        "posts lost": 2,
        "results under another key": 1,
        "dead letters missing or extra": 1,
        "stored dead letters missing or extra": 1,
        "stored posts missing or extra": 2,
        "posts miscounted in windows": -3,
    }
