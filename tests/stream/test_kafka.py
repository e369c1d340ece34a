"""Reaching Kafka: topics, clear failures, TLS and SASL."""

import logging
import shutil
import subprocess

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from msgspec.structs import replace

from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret
from moodwire.stream.kafka import client_options, connect
from moodwire.stream.reader import Reader
from moodwire.stream.settings.kafka import KafkaSettings
from tests.support.kafka import KafkaServer, free_port
from tests.support.worker import post, running_worker

PASSWORD = "made-up-password"


async def test_topics_are_created_with_partitions_and_retention(kafka_settings):
    cluster = await connect(replace(kafka_settings, partitions=3, retention_hours=2))
    await connect(kafka_settings)  # a second start leaves them as they are
    admin = AIOKafkaAdminClient(**client_options(kafka_settings))
    await admin.start()
    described = await admin.describe_topics(list(cluster.topics))
    question = ConfigResource(ConfigResourceType.TOPIC, cluster.topics.raw, {"retention.ms": None})
    (answer,) = await admin.describe_configs([question])
    await admin.close()
    assert [len(topic["partitions"]) for topic in described] == [3] * len(cluster.topics)
    assert answer.resources[0][-1][0][1] == "7200000"


async def test_an_absent_broker_is_named():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(MoodwireError, match=f"no answer from Kafka at {address}"):
        await connect(KafkaSettings(address, broker_timeout=0.2))


async def test_one_broker_of_several_is_enough(kafka_settings):
    several = f"127.0.0.1:{free_port()}, {kafka_settings.broker}"
    assert (await connect(replace(kafka_settings, broker=several))).batch_limits


@pytest.mark.parametrize("broker", ["localhost:port", "a:1,", "a:99999", f"u:{PASSWORD}@a:1"])
def test_a_wrong_address_is_refused_without_repeating_it(broker):
    with pytest.raises(MoodwireError, match="write HOST:PORT") as refusal:
        client_options(KafkaSettings(broker))
    assert PASSWORD not in str(refusal.value)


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
    folder, port, mutual = tmp_path_factory.mktemp("secured"), free_port(), free_port()
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=kafka "
        "-addext subjectAltName=IP:127.0.0.1",
        "pkcs12 -export -in ca.pem -inkey key.pem -out store.p12 -passout pass:secret",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    server, login = KafkaServer(folder), "org.apache.kafka.common.security"
    server.properties = f"""
        listeners=PLAINTEXT://{server.address},SASL_SSL://127.0.0.1:{port},SSL://127.0.0.1:{mutual}
        listener.name.ssl.ssl.client.auth=required
        ssl.truststore.location={folder}/store.p12
        ssl.truststore.type=PKCS12
        ssl.truststore.password=secret
        ssl.keystore.location={folder}/store.p12
        ssl.keystore.type=PKCS12
        ssl.keystore.password=secret
        sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
        listener.name.sasl_ssl.plain.sasl.jaas.config=\
            {login}.plain.PlainLoginModule required user_analyst="{PASSWORD}";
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
            "plain": plain,
            "scram": replace(plain, kafka_mechanism="SCRAM-SHA-512"),
            "certificate": KafkaSettings(
                f"127.0.0.1:{mutual}", kafka_ca=ca, kafka_certificate=ca, kafka_key=key
            ),
        }


@pytest.mark.parametrize("login", ["plain", "scram", "certificate"])
async def test_every_client_logs_in_over_tls(secured, login, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "moodwire")
    cluster = await connect(replace(secured[login], topic_prefix=login))
    async with (
        running_worker(cluster, tmp_path) as worker,
        Reader(cluster, "analyst", [cluster.topics.scored]) as reader,
    ):
        await worker.publish(cluster.topics.raw, [post(17)])
        assert [record.key for record in await reader.fetch(wait=120)] == [b"17"]
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kafka_password": Secret("wrong")}, "refused the login"),
        ({"kafka_password": Secret("wrong"), "kafka_mechanism": "SCRAM-SHA-512"}, "refused the"),
        ({"kafka_mechanism": "SCRAM-SHA-256"}, "refused the login"),
        ({"kafka_ca": None}, "certificate is not trusted"),
    ],
)
async def test_a_refused_login_or_certificate_is_named(secured, change, message):
    with pytest.raises(MoodwireError, match=message):
        await connect(replace(secured["plain"], **change))
