from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from moodwire.posts.secret import Secret


class KafkaSettings(Struct, frozen=True):
    broker: Annotated[
        str | None, Meta(description="Kafka's address as HOST:PORT; separate several by commas.")
    ] = None
    topic_prefix: Annotated[
        Annotated[str, Meta(pattern=r"^[\w.-]{1,200}$")] | None,
        Meta(description="Goes before every topic and group name: letters, digits, . _ and -."),
    ] = None
    partitions: Annotated[
        int, Meta(ge=1, description="Partitions of a new topic, and so the most busy workers.")
    ] = 4
    retention_hours: Annotated[
        float, Meta(gt=0, le=1e6, description="How long a new topic keeps its records.")
    ] = 72
    broker_timeout: Annotated[
        float,
        Meta(gt=0, le=1e6, description="Seconds without an answer from Kafka before exiting."),
    ] = 120
    kafka_tls: Annotated[
        bool | None, Meta(description="Encrypt; on by itself with a user, a CA or a certificate.")
    ] = None
    kafka_ca: Annotated[
        Path | None, Meta(description="PEM file of the authority that signed Kafka's certificate.")
    ] = None
    kafka_certificate: Annotated[
        Path | None, Meta(description="PEM file of a client certificate.")
    ] = None
    kafka_key: Annotated[
        Path | None, Meta(description="PEM file of that certificate's key, if it is separate.")
    ] = None
    kafka_user: Annotated[
        str | None, Meta(description="SASL user; the password is MOODWIRE_KAFKA_PASSWORD.")
    ] = None
    kafka_password: Secret | None = None
    kafka_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], Meta(description="SASL mechanism.")
    ] = "PLAIN"
