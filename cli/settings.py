"""Typed settings from flags, then `MOODWIRE_*` variables, then `moodwire.toml`.

A group of settings is a frozen msgspec Struct. Its field `batch_size` is the flag `--batch-size`,
the variable `MOODWIRE_BATCH_SIZE` and the key `batch_size` in the file.
"""

import difflib
import functools
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import Struct, inspect
from msgspec.structs import FieldInfo

from moodwire.posts.errors import MoodwireError
from moodwire.posts.secret import Secret

DEFAULT_FILE = Path("moodwire.toml")
_METAVARS = {inspect.IntType: "N", inspect.FloatType: "NUMBER", inspect.CustomType: "PATH"}
# One file serves every command, so a key is known if any command takes it.
_known_keys = {"brands"}

Command = Callable[..., None]


def with_settings(**groups: type[Struct]) -> Callable[[Command], Command]:
    """Give a command a flag for each field of these groups, and pass it each group by name."""
    fields = [field for group in groups.values() for field in msgspec.structs.fields(group)]
    _known_keys.update(field.name for field in fields)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(**arguments: Any) -> None:
            path = settings_file()
            stored = read_settings_file(path)
            flags = {field.name: arguments.pop(field.name, None) for field in fields}
            filled = {name: _fill(group, flags, stored, path) for name, group in groups.items()}
            command(**arguments, **filled)

        for field in reversed(fields):
            # Flags show in the process list, so secrets have none.
            if getattr(_kind(field), "cls", None) is not Secret:
                _option(field)(call)
        return click.option(
            "--config",
            envvar="MOODWIRE_CONFIG",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            expose_value=False,
            callback=lambda context, _, path: context.meta.update(settings_file=path),
            help=f"Settings file.  [default: {DEFAULT_FILE}]",
        )(call)

    return decorate


def settings_file() -> Path:
    """The settings file of the running command. The default one need not exist."""
    return click.get_current_context().meta.get("settings_file") or DEFAULT_FILE


def read_settings_file(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise MoodwireError(f"{path} is not UTF-8; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise MoodwireError(f"{path} is not valid TOML: {error}") from None
    for key in sorted(stored.keys() - _known_keys):
        close = difflib.get_close_matches(key, _known_keys, n=1)
        fix = f"did you mean {close[0]}?" if close else "remove it, or see --help for the names"
        raise MoodwireError(f"unknown setting {key} in {path}; {fix}")
    # TOML puts every line after `[brands]` in that table, so a token would be searched for.
    if isinstance(brands := stored.get("brands"), dict):
        for key in sorted(brands.keys() & _known_keys):
            raise MoodwireError(
                f"the setting {key} stands under [brands] in {path}; move it above that line, "
                f"or write {key.capitalize()} if it is a brand"
            )
    return stored


def _fill(group: type[Struct], flags: dict[str, Any], stored: dict[str, Any], path: Path) -> Struct:
    values = {}
    for field in msgspec.structs.fields(group):
        variable = f"MOODWIRE_{field.name.upper()}"
        places = {
            _flag(field): flags[field.name],
            variable: os.environ.get(variable) or None,
            f"{field.name} in {path}": stored.get(field.name),
        }
        for place, value in places.items():
            if value is not None:
                values[field.name] = _convert(value, field, place)
                break
    return group(**values)


def _convert(value: object, field: FieldInfo, place: str) -> object:
    try:
        return msgspec.convert(value, field.type, strict=False, dec_hook=_from_text)
    except msgspec.ValidationError as error:
        kind = _kind(field)
        choices = kind.values if isinstance(kind, inspect.LiteralType) else ()
        fix = f"use one of {', '.join(map(str, choices))}" if choices else _help(field)
        raise MoodwireError(f"wrong value for {place}: {error}; {fix}") from None


def _from_text(kind: type, value: object) -> object:
    if not isinstance(value, str):
        raise TypeError("Expected text in quotes")
    return Path(value).expanduser() if kind is Path else kind(value.strip())


def _option(field: FieldInfo) -> Callable[[Command], Command]:
    kind, flag = _kind(field), _flag(field)
    if isinstance(kind, inspect.BoolType):
        return click.option(f"{flag}/--no-{flag[2:]}", default=None, help=_help(field))
    if isinstance(kind, inspect.LiteralType):
        metavar = "|".join(map(str, kind.values))
    else:
        metavar = _METAVARS.get(type(kind), "TEXT")
    return click.option(flag, metavar=metavar, help=_help(field))


def _flag(field: FieldInfo) -> str:
    return "--" + field.name.replace("_", "-")


def _help(field: FieldInfo) -> str:
    described = inspect.type_info(field.type)
    schema = described.extra_json_schema if isinstance(described, inspect.Metadata) else None
    text = str((schema or {}).get("description", ""))
    shown = field.default not in (None, msgspec.NODEFAULT)
    return f"{text}  [default: {field.default}]" if shown else text


def _kind(field: FieldInfo) -> inspect.Type:
    """The field's type, without its description and without `| None`."""
    kind = inspect.type_info(field.type)
    while isinstance(kind, inspect.Metadata | inspect.UnionType):
        kind = kind.type if isinstance(kind, inspect.Metadata) else kind.types[0]
    return kind
