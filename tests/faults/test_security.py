"""TLS and SASL against a real broker, and secrets that show nowhere."""

import asyncio
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing

import aiohttp
import pytest
from aiohttp import web
from msgspec.structs import replace
from yarl import URL

from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret
from moodwire.stream.kafka import client_options, connect
from moodwire.stream.monitor.database import HOUR, store_path
from moodwire.stream.monitor.store import Store
from moodwire.stream.publisher import Publisher
from moodwire.stream.reader import Reader
from moodwire.stream.replay import topic
from moodwire.stream.serving import serve
from moodwire.stream.settings.kafka import KafkaSettings
from tests.support.fake_mastodon import FakeMastodon, status
from tests.support.fake_x import STREAM, tweet
from tests.support.kafka import KafkaServer, free_port
from tests.support.manual import ROOT, commands, run_until_counted
from tests.support.monitor import add, complaints, usual_posts
from tests.support.worker import eventually, post, running_worker

PASSWORD = "made-up-password"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


def test_a_login_is_encrypted_unless_that_is_turned_off():
    login = KafkaSettings("localhost:1", kafka_user="analyst", kafka_password=Secret(PASSWORD))
    assert client_options(login)["security_protocol"] == "SASL_SSL"
    assert client_options(replace(login, kafka_tls=False))["security_protocol"] == "SASL_PLAINTEXT"
    with pytest.raises(MoodwireError, match="needs both"):
        client_options(replace(login, kafka_password=None))


@pytest.fixture(scope="module")
def secured(kafka_tool, tmp_path_factory):
    """Settings for each way to log in to a Kafka that wants TLS."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("secured")
    port, mutual, bare = free_port(), free_port(), free_port()
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=kafka "
        "-addext subjectAltName=IP:127.0.0.1",
        "pkcs12 -export -in ca.pem -inkey key.pem -out store.p12 -passout pass:secret",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    server, login = KafkaServer(folder), "org.apache.kafka.common.security"
    server.properties = f"""
        listeners=PLAINTEXT://{server.address},SASL_SSL://127.0.0.1:{port},\
            SSL://127.0.0.1:{mutual},SASL_PLAINTEXT://127.0.0.1:{bare}
        listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN
        listener.name.sasl_plaintext.plain.sasl.jaas.config=\
            {login}.plain.PlainLoginModule required user_analyst="{PASSWORD}";
        listener.name.ssl.ssl.client.auth=required
        ssl.truststore.location={folder}/store.p12
        ssl.truststore.type=PKCS12
        ssl.truststore.password=secret
        ssl.keystore.location={folder}/store.p12
        ssl.keystore.type=PKCS12
        ssl.keystore.password=secret
        sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
        listener.name.sasl_ssl.plain.sasl.jaas.config=\
            {login}.plain.PlainLoginModule required user_analyst="{PASSWORD}";
        listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=\
            {login}.scram.ScramLoginModule required;
        listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
            {login}.scram.ScramLoginModule required;
    """
    with server:
        server.add_scram_user("analyst", PASSWORD)
        ca, key = folder / "ca.pem", folder / "key.pem"
        plain = KafkaSettings(
            f"127.0.0.1:{port}", kafka_ca=ca, kafka_user="analyst", kafka_password=Secret(PASSWORD)
        )
        yield {
            **{name: replace(plain, kafka_mechanism=name) for name in MECHANISMS},
            "unencrypted": replace(plain, broker=f"127.0.0.1:{bare}", kafka_tls=False),
            "certificate": KafkaSettings(
                f"127.0.0.1:{mutual}", kafka_ca=ca, kafka_certificate=ca, kafka_key=key
            ),
        }


@pytest.mark.parametrize("login", [*MECHANISMS, "certificate"])
async def test_every_client_logs_in_over_tls(secured, login, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("moodwire.stream.client_logs._QUIET_SECONDS", 0)
    caplog.set_level(logging.DEBUG)
    cluster = await connect(replace(secured[login], topic_prefix=login))
    async with (
        running_worker(cluster, tmp_path) as worker,
        Reader(cluster, "analyst", [cluster.topics.scored]) as reader,
    ):
        await worker.publish(cluster.topics.raw, [post(17)])
        assert [record.key for record in await reader.fetch(wait=120)] == [b"17"]
    assert not (await topic.replay(cluster, again=False)).replayed
    assert PASSWORD not in caplog.text


async def test_the_manuals_login(secured, monkeypatch):
    cluster = await connect(kafka := replace(secured["PLAIN"], topic_prefix="manual."))
    async with Publisher(cluster) as publisher:
        await publisher.publish(cluster.topics.raw, [post(1)])
    monkeypatch.setenv("MOODWIRE_KAFKA_PASSWORD", PASSWORD)
    ((line, _),) = commands(ROOT / "docs" / "kafka.md")
    line = re.sub(r"--broker \S+", f"--broker {kafka.broker}", line)
    ours = f"--kafka-user analyst --kafka-ca {kafka.kafka_ca} --topic-prefix manual."
    run_until_counted(f"{line} {ours}", "posts_scored_total")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kafka_password": Secret("wrong")}, "refused the login"),
        ({"kafka_password": Secret("wrong"), "kafka_mechanism": "SCRAM-SHA-512"}, "refused the"),
        ({"kafka_user": "stranger", "kafka_mechanism": "SCRAM-SHA-256"}, "refused the login"),
        ({"kafka_ca": None}, "certificate is not trusted"),
    ],
)
async def test_a_refused_login_or_certificate_is_named(secured, change, message):
    with pytest.raises(MoodwireError, match=message) as refusal:
        await connect(replace(secured["PLAIN"], **change))
    assert PASSWORD not in str(refusal.value)


async def test_a_login_is_not_sent_to_a_broker_without_tls_unless_asked(secured):
    await connect(secured["unencrypted"])
    with pytest.raises(MoodwireError, match="no answer from Kafka"):
        await connect(replace(secured["unencrypted"], kafka_tls=None, broker_timeout=1))


async def test_a_mechanism_that_the_broker_lacks_is_named(secured):
    with pytest.raises(MoodwireError, match="UnsupportedSaslMechanism"):
        await connect(replace(secured["unencrypted"], kafka_mechanism="SCRAM-SHA-256"))


# The command, in a program that turns every library's log up as far as it goes.
LOUDEST = """
import logging
logging.basicConfig(level=1)
from moodwire.cli.main import main
main()
"""


@pytest.fixture
async def echoing_webhook():
    """Refuses every alert, and quotes its own secret address as it does."""

    async def refuse(request):
        return web.Response(status=500, reason=request.path, text=str(request.url))

    app = web.Application()
    app.router.add_post("/{secret}", refuse)
    async with serve(app, "webhook", "127.0.0.1", 0, 0) as url:
        yield f"{url}/made-up-webhook-path"


def store_an_incident(data_dir):
    now = int(time.time())
    with closing(Store(store_path(data_dir))) as store:
        add(store, *usual_posts(now - 2 * HOUR, now), *complaints(now - 90), now=now)


async def fetch(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else None
    async with aiohttp.request("GET", url, headers=headers) as answer:
        return await answer.text()


async def send_token_with_a_stray_character(url, token):
    """As curl does with a token that was copied badly. aiohttp's client would refuse to."""
    reader, writer = await asyncio.open_connection(URL(url).host, URL(url).port)
    writer.write(f"GET / HTTP/1.1\r\nAuthorization: Bearer {token}\r \r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()


async def test_no_secret_shows_in_logs_errors_metrics_or_files(
    secured, fake_x, echoing_webhook, sample_model, tmp_path
):
    kafka, log, console_token = secured["PLAIN"], tmp_path / "log", "made-up-console-token"
    store_an_incident(tmp_path / "data")
    fake_x.refuse(STREAM, 500, {"detail": f"could not use {fake_x.token}"})
    fake_x.send({"errors": [{"detail": fake_x.token}]}, tweet(1, "I love Zorbix"))
    with FakeMastodon() as mastodon, log.open("wb") as output:
        mastodon.send(status(2, "I hate Zorbix"))
        secrets = {
            "MOODWIRE_KAFKA_PASSWORD": PASSWORD,
            "MOODWIRE_X_BEARER_TOKEN": fake_x.token,
            "MOODWIRE_MASTODON_TOKEN": mastodon.token,
            "MOODWIRE_WEBHOOK_URL": echoing_webhook,
            "MOODWIRE_CONSOLE_TOKEN": console_token,
        }
        line = (
            f"-v run x mastodon --brand zorbix=zorbix --out - --model {sample_model} "
            f"--broker {kafka.broker} --kafka-user analyst --kafka-ca {kafka.kafka_ca} "
            f"--x-api-url {fake_x.url} --mastodon-url {mastodon.url} "
            "--metrics-port 0 --console-port 0"
        )
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", LOUDEST, *line.split()),
            env=os.environ | secrets,
            stdout=output,
            stderr=output,
        )
        try:
            signs = ("could not use", "webhook did not take", '"id":"1"', '/statuses/2","text"')
            await eventually(lambda: all(sign in log.read_text() for sign in signs))
            metrics, console = (
                re.search(rf"{name} at (http://[\d.:]+)", log.read_text())[1]
                for name in ("Metrics", "Console")
            )
            await send_token_with_a_stray_character(console, console_token)
            shown = [
                await fetch(f"{metrics}/metrics"),
                await fetch(f"{metrics}/healthz"),
                await fetch(f"{console}/api/board", console_token),
                await fetch(f"{console}/api/board", f"{console_token}-mistyped"),
            ]
            # Now it ends on an error that quotes the token.
            fake_x.refuse(STREAM, 401, {"detail": f"{fake_x.token} was revoked"})
            fake_x.hang_up()
            assert await asyncio.wait_for(process.wait(), 120) == 1
        finally:
            if process.returncode is None:
                process.send_signal(signal.SIGKILL)
    assert "DEBUG:aiokafka" in log.read_text()
    assert "moodwire_webhook_deliveries_total" in shown[0]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    everything = "".join(shown).encode() + b"".join(path.read_bytes() for path in files)
    hidden = [secret.rpartition("/")[2].encode() for secret in secrets.values()]
    assert [secret for secret in hidden if secret in everything] == []
