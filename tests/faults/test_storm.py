"""The storm's short form. Its full form is `python -m tests.faults.storm`."""

import pytest

from tests.faults.storm import Plan, Storm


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
