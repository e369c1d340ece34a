"""Writes that a reader, or a crash, finds either whole or not at all."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LEFTOVERS = f".*.{'[0-9a-f]' * 32}.partial"
_TRIES_TO_LOCK = 10


def write_in_one_step(path: Path, content: bytes) -> None:
    with _staging_for(path) as staging, staging.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def folder_in_one_step(target: Path) -> Iterator[Path]:
    """Yield a folder to fill with files. It becomes `target`, which must be absent or empty."""
    with _staging_for(target) as staging:
        staging.mkdir()
        yield staging
        for path in staging.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


@contextmanager
def _staging_for(path: Path) -> Iterator[Path]:
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    staging = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    with _writing_in(path.parent):
        try:
            yield staging
            staging.replace(path)
        finally:
            _remove(staging)


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    """Writers share a lock on the folder. One that is alone there clears up after killed ones."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            # Where a folder cannot be locked, it is not cleared either.
            with suppress(OSError):
                stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
                with suppress(OSError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    for path in folder.glob(_LEFTOVERS):
                        _remove(path)
                # Clearing takes a moment. A longer hold is some other program's, such as `flock`.
                for _ in range(_TRIES_TO_LOCK):
                    with suppress(BlockingIOError):
                        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                        break
                    time.sleep(0.05)
        yield


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
