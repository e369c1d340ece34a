from typing import Annotated, Literal

from msgspec import Meta, Struct


class CompareSettings(Struct, frozen=True):
    folds: Annotated[
        int,
        Meta(ge=2, le=100, description="Folds of the cross-validation, when there is no --test."),
    ] = 5
    grid_search: Annotated[
        bool, Meta(description="Also tune the recipes that have no grid of their own.")
    ] = False
    ablate: Annotated[
        bool, Meta(description="Measure each recipe with and without each text step.")
    ] = False
    sample: Annotated[
        Annotated[int, Meta(ge=10)] | None,
        Meta(description="Use only this many of FILE's posts, drawn at random."),
    ] = None
    classes: Annotated[
        Literal[2, 3] | None,
        Meta(description="2 leaves out neutral rows.  [default: as many as the labels have]"),
    ] = None
    seed: Annotated[int, Meta(ge=0, lt=2**31, description="Seed of everything random.")] = 0
