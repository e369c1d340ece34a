"""The recipe file: all that decides a distilled model."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import LABELS, Label
from moodwire.training.settings import NetworkSettings

SHIPPED_RECIPE = Path(__file__).with_name("shipped.toml")
Count = Annotated[int, Meta(ge=0)]
Language = Annotated[str, Meta(pattern="^[a-z]{2}$")]
Share = Annotated[float, Meta(ge=0, le=1)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class TeacherRecipe(_Table, frozen=True):
    model: str
    epochs: Count = 2  # 0 takes a sentiment model as it is
    learning_rate: float = 2e-5
    posts_per_step: Annotated[int, Meta(ge=1)] = 32


class Translation(_Table, frozen=True):
    model: str
    posts: Count
    prompts: dict[str, str]  # by the language that they translate English into
    copies: Count = 0


class Source(_Table, frozen=True):
    file: str
    copies: Count = 2  # altered copies of each post, for the teacher to label
    translate: bool = False
    read: ReadSettings = msgspec.field(default_factory=ReadSettings)


class LabelledSource(Source, frozen=True):
    repeats: Count = 2
    hold_out: Annotated[float, Meta(ge=0, lt=1)] = 0
    only: tuple[Label, ...] = LABELS


class Written(_Table, frozen=True):
    """Unlabelled posts that stand in the recipe itself, by language."""

    posts: dict[str, list[str]] = {}
    copies: Count = 0


class Identities(_Table, frozen=True):
    """Words that must not change a label, and plain sentences with a `{group}` to put them in."""

    groups: dict[str, list[str]]
    plain: list[str]
    tied: list[list[str]] = []  # lower-case words that are given one embedding after training


class Recipe(_Table, frozen=True):
    languages: Annotated[tuple[Language, ...], Meta(min_length=1)]
    teacher: TeacherRecipe
    labelled: Annotated[list[LabelledSource], Meta(min_length=1)]
    unlabelled: list[Source] = []
    validation: list[str] = []
    # How far a labelled post's target follows its label rather than the teacher.
    trust_in_labels: Share = 0.5
    network: NetworkSettings = msgspec.field(default_factory=NetworkSettings)
    translation: Translation | None = None
    written: Written = msgspec.field(default_factory=Written)
    identities: dict[str, Identities] = {}


def read_recipe(path: Path) -> Recipe:
    try:
        recipe = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Recipe)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MoodwireError(f"{path} is not a valid recipe: {error}") from None
    if not recipe.validation and not any(source.hold_out for source in recipe.labelled):
        raise MoodwireError(f"{path} needs validation files, or hold_out on a labelled file")
    return recipe
