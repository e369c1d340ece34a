import pytest

from moodwire.posts.errors import MoodwireError
from moodwire.stream.publisher import DeliveryError
from tests.support.fake_x import SEARCH, WEEK, tweet
from tests.support.ingesting import NOON


@pytest.fixture(autouse=True)
def one_poll_at_a_time(ingesting):
    ingesting.clock.longest = 10


def posts(numbers, text="Zorbix", at=NOON - 100):
    return [tweet(number, text, at) for number in numbers]


async def poll_once(ingesting, **settings):
    ingesting.clock.sleeps.clear()
    async with ingesting("x-search", **settings) as run:
        await run.until(lambda: any(seconds > 10 for seconds in run.clock.sleeps))
    return sorted(map(int, run.ids))


async def test_every_page_is_read_and_a_restart_pays_for_none_again(ingesting, fake_x):
    fake_x.remember(*posts([1], at=NOON - 7_200), *posts(range(2, 252)))
    fake_x.refuse(SEARCH, 503, after=1)
    assert await poll_once(ingesting) == list(range(2, 252))
    fake_x.remember(*posts([300]))
    assert await poll_once(ingesting) == [300]
    assert fake_x.queries(SEARCH)[-1]["since_id"] == "251"
    assert fake_x.posts_billed == 251


async def test_an_answer_past_the_limit_is_not_read_and_is_asked_again(ingesting, fake_x, caplog):
    fake_x.remember(*posts([1]))
    fake_x.refuse(SEARCH, 200, {"data": [{"id": "2", "text": "Zorbix"}], "more": "a" * 21_000_000})
    assert await poll_once(ingesting) == [1]
    assert "over 20,000,000 bytes" in caplog.text


async def test_a_post_of_two_brands_comes_once_and_new_brands_are_followed(ingesting, fake_x):
    fake_x.remember(*posts([1], "Zorbix or Quellon"), *posts([2], "Quellon"))
    async with ingesting("x-search") as run:
        await run.until(lambda: run.ids and run.clock.sleeps)
        assert run.metric("source_connected", source="x-search") == 1
        run.queries = run.queries | {"quellon": "quellon"}
        run.clock.time += 30
        await run.until(lambda: "2" in run.ids)
    assert run.ids == ["1", "2"]


async def test_the_position_does_not_move_when_delivery_fails(ingesting, fake_x):
    fake_x.remember(*posts(range(1, 151)))

    async def fail_to_deliver():
        async with ingesting("x-search") as run:
            run.publisher.taking.clear()
            await run.until(lambda: run.clock.sleeps)
            run.publisher.failure = DeliveryError("the broker is gone")

    with pytest.raises(DeliveryError):
        await fail_to_deliver()
    assert ingesting.metric("source_dropped_total", reason="undelivered") == 150
    assert await poll_once(ingesting) == list(range(1, 151))


async def test_paging_stops_at_the_budget_and_goes_on_the_next_day(ingesting, fake_x):
    fake_x.remember(*posts(range(1, 201)))
    async with ingesting("x-search", x_daily_budget=130) as run:
        await run.until(lambda: run.clock.sleeps)
        assert fake_x.posts_billed == 130
        assert not list(run.data_dir.glob("sources/*.json"))
        run.clock.time += 12 * 3_600
        await run.until(lambda: len(run.ids) == 200)


async def test_a_since_id_that_has_grown_too_old_gives_way_to_a_time(ingesting, fake_x):
    fake_x.remember(*posts([1]))
    await poll_once(ingesting)
    ingesting.clock.time += WEEK + 3_600
    fake_x.remember(*posts([2], at=ingesting.clock.time - 86_400))
    assert await poll_once(ingesting) == [2]


async def test_half_an_emoji_costs_neither_its_post_nor_its_page(ingesting, fake_x):
    fake_x.remember(tweet(1, "Zorbix \ud83d", NOON - 100, author_id="\ud83d"), *posts([2]))
    assert await poll_once(ingesting) == [1, 2]


async def test_a_refused_query_is_named(ingesting, fake_x):
    fake_x.refuse(SEARCH, 400, {"errors": [{"message": "Invalid operator"}]})
    with pytest.raises(MoodwireError, match=r"brand zorbix.*Invalid operator"):
        await ingesting.to_the_end("x-search")
