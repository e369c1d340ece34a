from datetime import datetime

from moodwire.posts.brands import Brands
from moodwire.posts.record import Post
from moodwire.stream.sources.demo import DEMO_BRANDS
from tests.support.ingesting import NOON


def age(post):
    return NOON - datetime.fromisoformat(post["created_at"]).timestamp()


async def test_the_demo_plays_a_day_of_history_then_an_incident_live(ingesting):
    async with ingesting("demo") as run:
        await run.until(lambda: run.posts and age(run.posts[-1]) <= -30)
    ages, texts = list(map(age, run.posts)), [post["text"] for post in run.posts]
    assert ages == sorted(ages, reverse=True)
    assert 86_000 < ages[0] <= 86_400
    by_hour = [sum(seconds // 3_600 == hour for seconds in ages) for hour in range(24)]
    assert max(by_hour) > 2 * min(by_hour)
    assert len(set(run.ids)) == len(run.ids)
    assert len(set(texts)) > 0.85 * len(texts)
    assert not any("{" in text for text in texts)
    assert {post["lang"] for post in run.posts} == {"en", "nl", "pl", "ja"}
    assert {post["repost"] for post in run.posts} == {True, False}
    named = Brands(DEMO_BRANDS).match([Post("1", text) for text in texts[-3_000:]])
    assert set(map(len, named)) == {1, 2}
    incident = [post for post in run.posts if "incident" in post["id"]]
    assert sum(0 < age(post) <= 60 for post in incident) >= 100
    assert max(map(age, incident)) <= 90
