from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from msgspec import Meta, Struct, field

Device = Literal["auto", "cpu", "gpu"]


class StateSettings(Struct, frozen=True):
    data_dir: Annotated[
        Path, Meta(description="Folder for the model registry, the store and source positions.")
    ] = field(default_factory=lambda: platformdirs.user_data_path("moodwire"))


class ModelSettings(Struct, frozen=True):
    model: Annotated[
        str | None,
        Meta(description="A model folder or registry version to use instead of the promoted one."),
    ] = None
    device: Annotated[
        Device, Meta(description="Where the CNN runs; auto takes a GPU only if it is faster.")
    ] = "auto"
