"""One way to reach Kafka, for every client: address, TLS and SASL."""

import asyncio
import logging
import re
import ssl
from dataclasses import dataclass, field
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.helpers import create_ssl_context

from moodwire.posts.errors import MoodwireError
from moodwire.stream.backpressure import Backpressure
from moodwire.stream.client_logs import calm_client_logs
from moodwire.stream.settings.kafka import KafkaSettings
from moodwire.stream.topics import Topics, create_topics, read_batch_limits, topics_of

log = logging.getLogger(__name__)

# Kafka's default, for topics whose own limit we may not read.
DEFAULT_BATCH_LIMIT = 1_000_000
_LONGEST_START_SECONDS = 30
_ADDRESS = re.compile(r"(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?")


@dataclass(frozen=True)
class Cluster:
    """A Kafka that answers and has our topics. Only the embedded one has `backpressure`."""

    settings: KafkaSettings
    batch_limits: dict[str, int] = field(default_factory=dict)
    backpressure: Backpressure | None = None

    @property
    def topics(self) -> Topics:
        return topics_of(self.settings)

    @property
    def fetch_wait_ms(self) -> int:
        # Kafka answers a waiting fetch when a record arrives; the embedded broker sits it out.
        return 50 if self.backpressure else 500

    def batch_limit(self, topic: str) -> int:
        return self.batch_limits.get(topic, DEFAULT_BATCH_LIMIT)


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """The arguments that every aiokafka client takes."""
    return {"bootstrap_servers": _addresses(settings), **_security(settings)}


async def connect(settings: KafkaSettings) -> Cluster:
    """Wait for Kafka, which may still be starting, and create the topics that it lacks."""
    calm_client_logs()
    patience = min(settings.broker_timeout, _LONGEST_START_SECONDS)
    cause = ""
    try:
        async with asyncio.timeout(patience):
            while True:
                try:
                    return await _prepare(settings)
                except (errors.KafkaError, OSError) as error:
                    if not cause:
                        log.warning("Waiting up to %g s for Kafka at %s", patience, settings.broker)
                    cause = f" ({error})" if str(error) else " "
                    await asyncio.sleep(0.5)
    except TimeoutError:
        raise MoodwireError(
            f"no answer from Kafka at {settings.broker}{cause.rstrip()}; "
            "check that it runs, --broker, and whether it needs --kafka-tls or --kafka-user"
        ) from None


async def _prepare(settings: KafkaSettings) -> Cluster:
    await _log_in(settings)
    admin = AIOKafkaAdminClient(**client_options(settings))
    try:
        await admin.start()
        await create_topics(admin, settings)
        return Cluster(settings, await read_batch_limits(admin, topics_of(settings)))
    finally:
        await admin.close()


async def _log_in(settings: KafkaSettings) -> None:
    """Open one connection ourselves, because a client's own start hides why it failed."""
    *others, _ = hosts = collect_hosts(_addresses(settings))
    for address in hosts:
        try:
            (
                await create_conn(*address[:2], request_timeout_ms=5000, **_security(settings))
            ).close()
        except ssl.SSLCertVerificationError as error:
            raise MoodwireError(
                f"Kafka's certificate is not trusted: {error.verify_message}; "
                "name its authority with --kafka-ca"
            ) from None
        except (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError) as error:
            raise MoodwireError(
                f"Kafka refused the login ({type(error).__name__}); "
                "check --kafka-user, --kafka-mechanism and MOODWIRE_KAFKA_PASSWORD"
            ) from None
        except (errors.KafkaError, OSError):
            if address not in others:
                raise
        else:
            return


def _addresses(settings: KafkaSettings) -> list[str]:
    if not settings.broker:
        raise MoodwireError(
            "no broker; give --broker HOST:PORT, or use `moodwire run`, which brings its own"
        )
    addresses = [part.strip().removeprefix("kafka://") for part in settings.broker.split(",")]
    # The value is not repeated, as a wrong one may be a URL with a password in it.
    if not all(map(_ADDRESS.fullmatch, addresses)) or any(
        port > 65535 for _, port, _ in collect_hosts(addresses)
    ):
        raise MoodwireError("wrong value for --broker; write HOST:PORT, such as localhost:9092")
    return list(dict.fromkeys(addresses))


def _security(settings: KafkaSettings) -> dict[str, Any]:
    user, password = settings.kafka_user, settings.kafka_password
    if bool(user) != bool(password):
        raise MoodwireError("a Kafka login needs both --kafka-user and MOODWIRE_KAFKA_PASSWORD")
    implied = bool(user or settings.kafka_ca or settings.kafka_certificate)
    encrypted = implied if settings.kafka_tls is None else settings.kafka_tls
    options: dict[str, Any] = {
        "security_protocol": ("SASL_" if user else "") + ("SSL" if encrypted else "PLAINTEXT"),
        "ssl_context": _tls_context(settings) if encrypted else None,
    }
    if password:
        options["sasl_mechanism"] = settings.kafka_mechanism
        options["sasl_plain_username"] = user
        options["sasl_plain_password"] = password.reveal()
    return options


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context: ssl.SSLContext = create_ssl_context(
            cafile=settings.kafka_ca,
            certfile=settings.kafka_certificate,
            keyfile=settings.kafka_key,
        )
    except OSError as error:
        raise MoodwireError(
            f"cannot load the TLS files: {error.strerror}; "
            "--kafka-ca, --kafka-certificate and --kafka-key take PEM files"
        ) from None
    return context
