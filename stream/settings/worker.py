from typing import Annotated

from msgspec import Meta, Struct


class WorkerSettings(Struct, frozen=True):
    batch_size: Annotated[int, Meta(ge=1, description="The most posts scored at once.")] = 6000
    batch_wait_ms: Annotated[
        float,
        Meta(ge=0, le=4000, description="The longest that a batch's first post waits for more."),
    ] = 2
    stall_timeout: Annotated[
        float,
        Meta(ge=5, description="Seconds without progress before the worker exits."),
    ] = 120
