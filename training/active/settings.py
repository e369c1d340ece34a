from typing import Annotated

from msgspec import Meta, Struct

Seed = Annotated[int, Meta(ge=0, lt=2**31, description="Seed of everything random.")]


class RetrainSettings(Struct, frozen=True):
    use_x_posts: Annotated[
        bool, Meta(description="Also use posts from X, whose guidelines restrict training on them.")
    ] = False
    seed: Seed = 0
