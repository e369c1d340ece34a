import pytest

from moodwire.posts.errors import MoodwireError
from tests.support.fake_x import RULES, STREAM, tweet


def values(x):
    return sorted(rule["value"] for rule in list(x.rules.values()))


async def start_and_stop(ingesting):
    async with ingesting("x") as run:
        await run.until(lambda: run.metric("source_connected"))


async def test_a_restart_changes_nothing_and_other_rules_stay(ingesting, fake_x):
    fake_x.rules_per_page = 1
    fake_x.add_rule("quellon")
    fake_x.add_rule("plimvo", "moodwire:plimvo")
    ingesting.queries = {"zorbix": "zorbix lang:en", "the same": "zorbix lang:en"}
    await start_and_stop(ingesting)
    after_first, changes = dict(fake_x.rules), len(fake_x.queries(RULES, "POST"))
    await start_and_stop(ingesting)
    assert values(fake_x) == ["quellon", "zorbix lang:en"]
    assert fake_x.rules == after_first
    assert len(fake_x.queries(RULES, "POST")) == changes


async def test_a_rule_that_someone_else_already_made_is_used_as_it_is(ingesting, fake_x):
    theirs = fake_x.add_rule("zorbix", "research")
    await start_and_stop(ingesting)
    assert list(fake_x.rules.values()) == [theirs]


@pytest.mark.parametrize(
    ("queries", "problem"),
    [({"wordy": " ".join(["abcdefghij"] * 100)}, "wordy is too long"), ({}, "add --brand")],
)
def test_brands_that_x_cannot_take_are_named_before_any_request(
    ingesting, fake_x, queries, problem
):
    ingesting.queries = queries
    with pytest.raises(MoodwireError, match=problem):
        ingesting.build("x")


async def test_a_rule_refused_with_200_is_named_before_connecting(ingesting, fake_x):
    ingesting.queries["broad"] = "the"
    fake_x.invalid_rules = {"the"}
    with pytest.raises(MoodwireError, match=r"brand broad, 'the'.*Rule is too broad"):
        await ingesting.to_the_end("x")
    assert not fake_x.queries(STREAM)


async def test_rules_follow_edited_brands_without_reconnecting(ingesting, fake_x, caplog):
    fake_x.invalid_rules = {"the"}
    async with ingesting("x") as run:
        await run.until(lambda: run.metric("source_connected"))
        run.queries = {"zorbix": "the"}
        await run.until(lambda: "Rule is too broad" in caplog.text)
        assert values(fake_x) == ["zorbix"]
        run.queries = {"quellon": "quellon"}
        await run.until(lambda: values(fake_x) == ["quellon"])
    assert fake_x.connections == 1


async def test_rules_that_have_vanished_are_put_back(ingesting, fake_x):
    async with ingesting("x") as run:
        await run.until(lambda: run.metric("source_connected"))
        fake_x.rules.clear()
        fake_x.hang_up()
        fake_x.send(tweet(1, "Zorbix"))
        await run.until(lambda: run.ids)
    assert values(fake_x) == ["zorbix"]
