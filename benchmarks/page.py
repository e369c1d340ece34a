"""Prints the benchmarks' tables, and puts them into docs/speed.md."""

import platform
import re
from collections.abc import Sequence
from os import cpu_count
from pathlib import Path

from moodwire.models.artifact import read_manifest
from moodwire.models.registry import SHIPPED

PAGE = Path(__file__).parents[1] / "docs" / "speed.md"


def show_table(heading: Sequence[str], rows: Sequence[Sequence[str]], write: bool) -> None:
    """In the page, it takes the place of the table with the same first heading."""
    lines = [heading, ["---"] * len(heading), *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print("", *("  ".join(map(str.ljust, line, widths)) for line in lines), sep="\n", flush=True)
    if write:
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        old = rf"(?m)^\| {re.escape(heading[0])} \|.*\n(\|.*\n)+"
        PAGE.write_text(re.sub(old, table, PAGE.read_text("utf-8")), "utf-8")


def machine() -> list[list[str]]:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return [
        ["Machine", f"{cpu_count()} cores, {processor[0] if processor else platform.machine()}"],
        ["Python", platform.python_version()],
        ["Model", read_manifest(SHIPPED).version],
    ]
