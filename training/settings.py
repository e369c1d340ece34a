from typing import Annotated, Literal

from msgspec import Meta, Struct


class NetworkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The CNN's shape and how it is fitted, for `train` and for a distilling recipe alike."""

    epochs: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Meta(description="Most passes over the data.  [default: 6, and more for a small file]"),
    ] = None
    patience: Annotated[
        int, Meta(ge=1, description="Stop after this many epochs with no gain on validation.")
    ] = 3
    seed: Annotated[int, Meta(ge=0, lt=2**31, description="Seed of everything random.")] = 0
    vocabulary_size: Annotated[
        int, Meta(ge=100, le=500_000, description="Most word pieces that the model knows.")
    ] = 24_000
    dimensions: Annotated[int, Meta(ge=4, le=1024, description="Size of an embedding.")] = 128
    widths: Annotated[
        str, Meta(pattern=r"^[1-9](, ?[1-9])*$", description="Filter widths, in word pieces.")
    ] = "1,2,3"
    filters: Annotated[int, Meta(ge=1, le=1024, description="Filters of each width.")] = 128
    hidden: Annotated[int, Meta(ge=2, le=1024, description="Size of the dense layer.")] = 32
    dropout: Annotated[float, Meta(ge=0, lt=1, description="Share of units dropped.")] = 0.3
    learning_rate: Annotated[float, Meta(gt=0, le=1, description="Adam's peak rate.")] = 0.002
    posts_per_step: Annotated[int, Meta(ge=1, le=65_536, description="Training batch size.")] = 128


class TrainSettings(Struct, frozen=True):
    embeddings: Annotated[
        Literal["non-static", "static", "random"],
        Meta(description="Start from word2vec and tune it, keep word2vec fixed, or start random."),
    ] = "non-static"
    classes: Annotated[
        Literal[2, 3] | None,
        Meta(description="2 leaves out neutral rows.  [default: as many as the labels have]"),
    ] = None
