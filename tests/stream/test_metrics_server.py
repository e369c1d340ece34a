import aiohttp
import pytest
from prometheus_client import CollectorRegistry

from moodwire.posts.errors import MoodwireError
from moodwire.stream.metrics_server import serve_metrics
from moodwire.stream.settings.metrics import MetricsSettings
from tests.support.kafka import free_port


def server(health=lambda: None, chosen=None, default=0):
    return serve_metrics(MetricsSettings(chosen), CollectorRegistry(), health, default)


async def test_health_is_503_with_the_problem():
    problems = [None, "stuck"]
    async with server(problems.pop) as url, aiohttp.ClientSession(url) as session:
        for expected in ((503, "stuck\n"), (200, "ok\n")):
            async with session.get("/healthz") as answer:
                assert (answer.status, await answer.text()) == expected


async def test_default_ports_do_not_clash_but_a_chosen_one_must_be_free():
    port = free_port()
    async with server(default=port) as first, server(default=port) as second:
        assert first == f"http://127.0.0.1:{port}" != second
        with pytest.raises(MoodwireError, match=f"port {port} is in use"):
            async with server(chosen=port):
                pass
