import pytest
from aiohttp import web

from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret
from tests.support.fake_mastodon import FakeMastodon, server_event, status, uri


@pytest.fixture
def mastodon(ingesting):
    with FakeMastodon() as server:
        ingesting.settings |= {"mastodon_url": server.url, "mastodon_token": Secret(server.token)}
        yield server


async def test_brand_posts_and_their_edits_arrive_over_a_reconnect(ingesting, mastodon):
    mastodon.send(
        status(1, 'I love <a href="https://social.example/t">#<span>Zorbix</span></a> &amp; tea'),
        status(2, "Nothing about a brand"),
        server_event("update", '{"id": "3", "cont'),
        server_event("filters_changed", "undefined"),
    )
    mastodon.hang_up()
    mastodon.send(status(1, "I love tea", "status.update", edited_at="2027-01-02T09:05:00Z"))
    async with ingesting("mastodon") as run:
        await run.until(lambda: run.ids == [uri(1), uri(1)])
    assert [post["text"] for post in run.posts] == ["I love #Zorbix & tea", "I love tea"]
    assert run.metric("source_disconnects_total") == len(run.dead) == 1


async def test_a_delete_finds_its_post_after_a_restart(ingesting, mastodon):
    mastodon.send(status(1, "Zorbix"))
    async with ingesting("mastodon") as run:
        await run.until(lambda: run.ids)
    async with ingesting("mastodon"):
        await run.until(lambda: mastodon.connections == 2 and mastodon.open_streams == 1)
        mastodon.send(server_event("delete", "77"), server_event("delete", "1"))
        await run.until(lambda: run.deleted)
    assert run.deleted == [uri(1)]


async def test_the_stream_is_read_from_the_host_that_the_server_names(ingesting, mastodon):
    with FakeMastodon() as streaming:
        mastodon.streaming_url = streaming.url.replace("http", "ws")
        streaming.send(status(1, "Zorbix"))
        async with ingesting("mastodon") as run:
            await run.until(lambda: run.ids == [uri(1)])
    assert mastodon.connections == 0


async def test_an_endless_description_of_the_server_is_not_read(ingesting, monkeypatch):
    async def endless(_, request):
        await (response := web.StreamResponse()).prepare(request)
        for _ in range(500):
            await response.write(b" " * 2**20)
            megabytes.append(1)
        return response

    megabytes = []
    monkeypatch.setattr(FakeMastodon, "_instance", endless)
    with FakeMastodon() as server:
        server.send(status(1, "Zorbix"))
        token = Secret(server.token)
        async with ingesting("mastodon", mastodon_url=server.url, mastodon_token=token) as run:
            await run.until(lambda: run.ids == [uri(1)])
    assert len(megabytes) < 100


async def test_a_wrong_token_stops_with_advice(ingesting, mastodon):
    with pytest.raises(MoodwireError, match=r"401.*read:statuses"):
        await ingesting.to_the_end("mastodon", mastodon_token=Secret("wrong"))


@pytest.mark.parametrize("setting", ["mastodon_url", "mastodon_token"])
def test_a_missing_setting_is_named(ingesting, mastodon, setting):
    with pytest.raises(MoodwireError, match="MOODWIRE_MASTODON_TOKEN"):
        ingesting.build("mastodon", **{setting: None})
