from typing import Annotated

from msgspec import Meta, Struct

from moodwire.posts.secret import Secret

CONSOLE_PORT = 8750


class ConsoleSettings(Struct, frozen=True):
    console_host: Annotated[
        str, Meta(description="Address that the console binds; off loopback it needs a token.")
    ] = "127.0.0.1"
    console_port: Annotated[
        Annotated[int, Meta(ge=0, le=65535)] | None,
        Meta(description=f"Port of the console; by default {CONSOLE_PORT} or the next free one."),
    ] = None
    console_names: Annotated[
        str | None,
        Meta(description="Host names that the console also answers to, separated by commas."),
    ] = None
    console_token: Secret | None = None


class MonitorSettings(ConsoleSettings, frozen=True):
    keep_days: Annotated[
        float, Meta(gt=0, le=1e5, description="Days that a post is kept, from when it was stored.")
    ] = 30
    webhook_url: Secret | None = None
