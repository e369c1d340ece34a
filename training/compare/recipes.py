"""Reads recipe files: the built-in one, and the user's on top of it."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.source import open_source
from moodwire.training.compare.pipeline import Recipe

BUILT_IN = Path(__file__).with_name("recipes.toml")
_NAME = re.compile(r"\w[\w.+-]{0,79}")


def load_recipes(paths: Iterable[Path] = ()) -> dict[str, Recipe]:
    """A later recipe replaces an earlier one of the same name."""
    recipes: dict[str, Recipe] = {}
    for path in (BUILT_IN, *paths):
        for name, table in _tables(path).items():
            try:
                recipes |= _expand(name, table, recipes)
            except (msgspec.ValidationError, MoodwireError) as error:
                raise MoodwireError(f"{path}: recipe {name!r}: {error}") from None
    return recipes


def choose(recipes: Mapping[str, Recipe], names: Iterable[str]) -> dict[str, Recipe]:
    """A name that is no recipe's own stands for all that start with it and a hyphen."""
    chosen: dict[str, Recipe] = {}
    for name in names:
        family = [one for one in recipes if one.startswith(f"{name}-") and name not in recipes]
        chosen |= {one: _find(recipes, one) for one in family or [name]}
    return chosen


def _find(recipes: Mapping[str, Recipe], name: str) -> Recipe:
    if name in recipes:
        return recipes[name]
    close = difflib.get_close_matches(name, recipes, n=1)
    fix = f"did you mean {close[0]}?" if close else "see: moodwire compare --list"
    raise MoodwireError(f"there is no recipe {name!r}; {fix}")


def _tables(path: Path) -> dict[str, Any]:
    with open_source(path) as source:
        try:
            content = tomllib.loads("".join(source.text(None)).removeprefix("\ufeff"))
        except tomllib.TOMLDecodeError as error:
            raise source.error(f"not valid TOML: {error}") from None
        tables = content.get("recipes")
        if len(content) != 1 or not isinstance(tables, dict):
            raise source.error("a recipe file holds only tables like [recipes.NAME]")
    return tables


def _expand(name: str, table: object, earlier: Mapping[str, Recipe]) -> dict[str, Recipe]:
    """A list of classifiers makes a recipe for each, named NAME-CLASSIFIER."""
    if not _NAME.fullmatch(name):
        raise MoodwireError("a name has up to 80 letters, digits, hyphens, dots and plus signs")
    own = msgspec.convert(table, dict[str, Any])
    if "based_on" in own:
        base = msgspec.to_builtins(_find(earlier, str(own.pop("based_on"))))
        # Options and their grid belong to the classifier that they were written for.
        dropped = ("description", "options", "grid") if "classifier" in own else ("description",)
        own = {key: value for key, value in base.items() if key not in dropped} | own
    if isinstance(own.get("grid"), dict):
        own["grid"] = _dotted(own["grid"])
    kinds = own.get("classifier")
    tables = {name: own}
    if isinstance(kinds, list):
        tables = {f"{name}-{kind}": own | {"classifier": kind} for kind in kinds}
    recipes = {one: msgspec.convert(its_table, Recipe) for one, its_table in tables.items()}
    for recipe in recipes.values():
        # A slip in a grid should show now, and not after an hour of other recipes.
        recipe.candidates()
    return recipes


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `grid.options.C` as tables within tables."""
    paths: dict[str, Any] = {}
    for key, value in table.items():
        is_table = isinstance(value, dict)
        paths |= _dotted(value, f"{prefix}{key}.") if is_table else {prefix + key: value}
    return paths
