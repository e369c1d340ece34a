import pytest

from moodwire.posts.errors import MoodwireError
from tests.support.fake_jetstream import POSTS, START_US, V1, V2, FakeJetstream, event, uri


@pytest.fixture
def jetstream(ingesting):
    with FakeJetstream() as server:
        ingesting.settings["bluesky_url"] = server.ws_url
        yield server


@pytest.mark.parametrize("path", [V1, V2])
async def test_brand_posts_edits_and_deletes_arrive(ingesting, jetstream, path):
    jetstream.send(
        event(1, "I love Zorbix"),
        event(2, "Nothing about a brand"),
        event(3, "Zorbix", collection="app.bsky.feed.like"),
        b"{not json",
        event(1, "I love it", "update", second=4),
        event(1, operation="delete", second=5),
    )
    async with ingesting("bluesky", bluesky_url=jetstream.ws_url + path) as run:
        await run.until(lambda: run.deleted == [uri(1)])
    assert [(post["id"], post["text"]) for post in run.posts] == [
        (uri(1), "I love Zorbix"),
        (uri(1), "I love it"),
    ]
    assert len(run.dead) == run.metric("source_dropped_total", source="bluesky") == 1
    assert list(jetstream.queries[0].values()) == [POSTS]


async def test_reconnecting_and_restarting_leave_no_gap(ingesting, jetstream):
    jetstream.send(event(10, "Zorbix"))
    async with ingesting("bluesky") as run:
        await run.until(lambda: run.ids)
        jetstream.history.append(event(20, "Zorbix"))
        jetstream.send({"$type": "error", "error": "ConsumerTooSlow"})
        await run.until(lambda: uri(20) in run.ids)
        await run.until(lambda: jetstream.open_streams == 1)
        jetstream.send(event(30, "No brand"), event(31, operation="delete"))
        await run.until(lambda: run.deleted)
    assert run.ids == [uri(10), uri(20)]
    jetstream.history.append(event(40, "Zorbix"))
    async with ingesting("bluesky"):
        await run.until(lambda: run.ids == [uri(40)])
    assert jetstream.queries[-1]["cursor"] == str(START_US + 26_000_000)


async def test_a_silent_socket_is_replaced(ingesting, jetstream):
    async with ingesting("bluesky", silence_seconds=0.3) as run:
        await run.until(lambda: jetstream.connections >= 2)
    assert run.metric("source_disconnects_total", reason="silence") >= 1


async def test_a_refused_handshake_backs_off(ingesting, jetstream):
    async with ingesting("bluesky", bluesky_url=jetstream.ws_url + "/elsewhere") as run:
        await run.until(lambda: run.clock.sleeps[:2] == [5, 10])


async def test_edited_brands_apply_without_reconnecting(ingesting, jetstream):
    jetstream.send(event(1, "Quellon"), event(2, "Zorbix"))
    async with ingesting("bluesky") as run:
        await run.until(lambda: run.ids)
        run.queries = {"quellon": "quellon"}
        numbers = iter(range(3, 10_000))
        await run.until(lambda: jetstream.send(event(next(numbers), "Quellon")) or run.ids[1:])
    assert uri(1) not in run.ids
    assert jetstream.connections == 1


def test_an_unencrypted_host_is_refused(ingesting):
    with pytest.raises(MoodwireError, match="use wss://"):
        ingesting.build("bluesky", bluesky_url="ws://jetstream.example/subscribe")
