"""Writes that a reader, or a crash, finds either whole or not at all."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path


def write_in_one_step(path: Path, content: bytes) -> None:
    staging = _staging_beside(path)
    try:
        with staging.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        staging.replace(path)
    finally:
        staging.unlink(missing_ok=True)


@contextlib.contextmanager
def folder_in_one_step(target: Path) -> Iterator[Path]:
    """Yield a folder to fill with files. It becomes `target`, which must be absent or empty."""
    staging = _staging_beside(target)
    staging.mkdir()
    try:
        yield staging
        for path in staging.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        staging.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _staging_beside(path: Path) -> Path:
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
