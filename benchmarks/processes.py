"""What another process costs, as Linux counts it."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

PYTHON = [sys.executable, "-m"]
MOODWIRE = [sys.executable, "-P", "-m", "moodwire.cli"]
_LONGEST_WAIT_SECONDS = 900


class Run(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    output: str
    log: str


def as_installed(data_dir: Path) -> None:
    """Let the processes to come keep their bytecode, and stay clear of the user's own settings."""
    for name in list(os.environ):
        if name == "PYTHONDONTWRITEBYTECODE" or name.startswith("MOODWIRE_"):
            del os.environ[name]
    os.environ["MOODWIRE_DATA_DIR"] = str(data_dir)


def run(*command: object) -> Run:
    before, started = os.times(), time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    wall, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr[-2000:]}")
    return Run(cpu, wall, done.stdout, done.stderr)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, *, peak: bool = False) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", status)[0]) * 1024 / 1e6


def wait_until(condition: Callable[[], object], pause: float = 0.1) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up after {_LONGEST_WAIT_SECONDS} s")
        time.sleep(pause)


def check_count(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise SystemExit(f"{what}: {found:,}, not {expected:,}")
