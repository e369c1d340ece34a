import subprocess
import sys
from base64 import b64encode
from urllib.request import urlopen

import pytest
from aiohttp.test_utils import TestClient, TestServer

from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret
from moodwire.stream.monitor.console.server import build_console
from moodwire.stream.monitor.database import DAY, HOUR
from moodwire.stream.monitor.labels import cases
from moodwire.stream.settings.monitor import MonitorSettings
from tests.support.monitor import NOON, add, scored, usual_posts
from tests.support.worker import SAMPLE_MODEL

EXPOSED = {"console_host": "0.0.0.0", "console_token": Secret("sésame")}


@pytest.fixture
def console(monitor_store):
    """A client of the console, which listens on loopback whatever the settings say."""

    def client(**settings):
        app = build_console(
            MonitorSettings(**settings),
            monitor_store.path,
            dict,
            lambda: NOON + 30,
            lambda: SAMPLE_MODEL,
        )
        return TestClient(TestServer(app))

    return client


async def answer(client, path, **question):
    return await (await client.get(f"/api/{path}", params=question)).json()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8750", "Origin": "http://localhost:8750"}, 200),
        ({"Host": "[::1]:8750"}, 200),
        ({"Host": "evil.example"}, 403),
        ({"Host": "localhost.evil.example"}, 403),
        ({"Host": "evil.example@localhost"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Host": "[:"}, 403),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_foreign_hosts_and_origins_are_refused(console, headers, status):
    async with console() as client:
        for path in ("/", "/static/app.js", "/api/board"):
            assert (await client.get(path, headers=headers)).status == status


@pytest.mark.parametrize(
    "settings", [{"console_host": "0.0.0.0"}, {"console_names": "wall.example"}]
)
def test_other_machines_cannot_be_served_without_a_token(console, settings):
    with pytest.raises(MoodwireError, match="MOODWIRE_CONSOLE_TOKEN"):
        console(**settings)


@pytest.mark.parametrize(
    ("host", "authorization", "status"),
    [
        ("localhost", "", 401),
        ("localhost", "Bearer wrong", 401),
        ("localhost", "Basic !!!", 401),
        ("192.0.2.1:8750", "Bearer sésame", 200),
        ("Wall.example", "Basic " + b64encode("me:sésame".encode()).decode(), 200),
        ("evil.example", "Bearer sésame", 403),
    ],
)
async def test_off_loopback_the_token_is_asked_for(console, host, authorization, status):
    headers = {"Host": host, "Authorization": authorization}
    async with console(**EXPOSED, console_names="other.example, wall.example:443") as client:
        for path in ("/", "/api/posts.csv?brand=zorbix"):
            assert (await client.get(path, headers=headers)).status == status


@pytest.mark.parametrize(
    "path",
    [
        "board?range=never",
        "posts",
        "posts?brand=a&start=1e99",
        "posts?brand=a&before=-1",
        "posts?brand=a&search=" + "+".join(f"w{n}" for n in range(21)),
    ],
)
async def test_a_wrong_question_gets_a_reason(console, path):
    async with console() as client:
        response = await client.get(f"/api/{path}")
        assert response.status == 400
        assert len(await response.text()) > 20


async def test_only_a_whole_previous_period_is_compared_with(console, monitor_store):
    add(monitor_store, *usual_posts(NOON - 3 * HOUR, NOON))
    async with console() as client:
        (hour,) = (await answer(client, "board", range="1h"))["brands"]
        (day,) = (await answer(client, "board", range="24h"))["brands"]
    assert (hour["current"]["volume"], hour["previous"]["volume"]) == (295, 300)
    assert (day["current"]["volume"], day["previous"]) == (900, None)


async def test_an_old_file_opens_on_its_own_period(console, monitor_store):
    add(monitor_store, *(scored(at=NOON - (3000 + n) * DAY, source="file") for n in range(200)))
    async with console() as client:
        board = await answer(client, "board")
    assert sum(point["volume"] for point in board["chart"]["points"]) == 200
    assert board["period"]["end"] < NOON - 2900 * DAY
    assert (board["sources"][0]["state"], board["chart"]["outages"]) == ("replayed", [])


async def test_pages_of_posts_miss_and_repeat_none(console, monitor_store):
    add(monitor_store, *(scored(n) for n in range(120)))
    ids, question = [], {}
    async with console() as client:
        while question.get("before", True):
            page = await answer(client, "posts", brand="zorbix", **question)
            ids += [post["id"] for post in page["posts"]]
            question = {"before": page["next"]}
    assert ids == [str(n) for n in reversed(range(120))]


def test_the_console_command_shows_a_store_without_kafka(monitor_store):
    add(monitor_store, scored(text="kept from an earlier run"))
    command = [sys.executable, "-P", "-m", "moodwire.cli", "console", "--console-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with urlopen(f"{url}/api/posts?brand=zorbix") as response:
                assert b"kept from an earlier run" in response.read()
        finally:
            process.terminate()


VERDICT = {"id": "1", "digest": cases.digest("so so"), "labeller": "anna", "label": "negative"}
TOKEN = {"Authorization": "Bearer sesame"}


@pytest.mark.parametrize(
    ("headers", "changes", "status"),
    [
        (TOKEN, {}, 200),
        ({}, {}, 401),
        (TOKEN | {"Host": "evil.example"}, {}, 403),
        (TOKEN | {"Origin": "https://evil.example"}, {}, 403),
        (TOKEN | {"Content-Type": "text/plain"}, {}, 415),
        (TOKEN, {"label": "angry"}, 400),
        (TOKEN, {"labeller": " "}, 400),
        (TOKEN, {"labeller": "\x1b[2J"}, 400),
        (TOKEN, {"id": "2"}, 400),
    ],
)
async def test_only_a_sound_label_from_our_own_page_is_stored(
    console, monitor_store, headers, changes, status
):
    add(monitor_store, scored(1, text="so so"))
    async with console(console_token=Secret("sesame")) as client:
        response = await client.post("/api/labels", json=VERDICT | changes, headers=headers)
        sheet = await (await client.get("/api/labels.csv", headers=TOKEN)).text()
    assert (response.status, "so so" in sheet) == (status, status == 200)
