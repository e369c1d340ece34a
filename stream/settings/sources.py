from typing import Annotated

from msgspec import Meta, Struct

from moodwire.posts.secret import Secret


class XSettings(Struct, frozen=True):
    x_bearer_token: Annotated[Secret | None, Meta(description="The X app's bearer token.")] = None
    x_api_url: Annotated[
        str, Meta(description="X's API; plain HTTP is allowed on loopback only.")
    ] = "https://api.x.com"
    x_daily_budget: Annotated[
        int, Meta(ge=0, description="Most posts to read from X in a UTC day, at $0.005 each.")
    ] = 10_000


class SourceSettings(XSettings, frozen=True):
    x_poll_seconds: Annotated[
        float, Meta(gt=0, le=86_400, description="Time between polls of x-search.")
    ] = 30
    x_history_hours: Annotated[
        float, Meta(ge=0, le=168, description="How far back x-search starts for a new query.")
    ] = 1
    bluesky_url: Annotated[str, Meta(description="The Jetstream WebSocket to read.")] = (
        "wss://jetstream2.us-east.bsky.network/subscribe"
    )
    mastodon_url: Annotated[
        str | None, Meta(description="The Mastodon server that issued MOODWIRE_MASTODON_TOKEN.")
    ] = None
    mastodon_token: Annotated[
        Secret | None, Meta(description="A Mastodon user token with read:statuses.")
    ] = None
    silence_seconds: Annotated[
        float, Meta(gt=0, le=86_400, description="Reconnect a stream that is silent this long.")
    ] = 30
    queue_megabytes: Annotated[
        float, Meta(gt=0, description="What a source holds before it waits for Kafka.")
    ] = 8
    rate: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        Meta(description="Replay each file at this many posts a second, not at full speed."),
    ] = None
