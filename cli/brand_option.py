"""`--brand 'NAME=QUERY'`, and `[brands]` in the settings file."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from moodwire.cli.settings import Command, read_settings_file, settings_file
from moodwire.posts.brands import LiveBrands
from moodwire.posts.errors import MoodwireError


def with_brands(command: Command) -> Command:
    """Pass the command `brands`, a `LiveBrands`. Goes under `with_settings`."""

    @functools.wraps(command)
    def call(brand: tuple[str, ...], **arguments: Any) -> None:
        read = _from_flags(brand).copy if brand else _BrandsFile(settings_file()).read
        command(**arguments, brands=LiveBrands(read))

    return click.option(
        "--brand",
        multiple=True,
        metavar="'NAME=QUERY'",
        envvar="MOODWIRE_BRAND",
        type=_BrandFlag(),
        help="A brand and its query in X's rule syntax, such as 'klm=klm OR @klm_uk -jobs'. "
        "Repeatable; replaces [brands] in the settings file.",
    )(call)


class _BrandFlag(click.types.StringParamType):
    # Queries hold spaces, so the variable takes one brand a line.
    def split_envvar_value(self, rv: str) -> list[str]:
        return [line for line in rv.splitlines() if line.strip()]


def _from_flags(flags: tuple[str, ...]) -> dict[str, str]:
    queries: dict[str, str] = {}
    for flag in flags:
        if flag != flag.encode(errors="replace").decode():
            raise MoodwireError(f"--brand {flag!r} is not UTF-8; check the terminal's encoding")
        name, equals, query = (part.strip() for part in flag.partition("="))
        if name in queries:
            raise MoodwireError(f"--brand gives {name!r} twice; join its queries with OR")
        queries[name] = query if equals else name
    return queries


class _BrandsFile:
    """Parses the settings file only when its bytes have changed."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._content: bytes | None = None
        self._queries: Mapping[str, str] = {}

    def read(self) -> Mapping[str, str]:
        content = self._path.read_bytes() if self._path.exists() else b""
        if content != self._content:
            self._queries = self._parse()
            self._content = content
        return self._queries

    def _parse(self) -> Mapping[str, str]:
        queries = read_settings_file(self._path).get("brands")
        # An editor that is saving leaves the file empty or absent for a moment.
        if queries is None and self._queries:
            raise MoodwireError(
                f"{self._path} has no [brands] any more; to drop them all, leave that table empty"
            )
        if not isinstance(queries, dict | None):
            raise MoodwireError(
                f"brands in {self._path} is not a table; write [brands], then lines of "
                "NAME = 'QUERY'"
            )
        return queries or {}
