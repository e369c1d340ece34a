"""What a process that hosts a worker needs of Python."""

import asyncio
import ctypes
import gc
import os
import platform
import threading
from collections.abc import Coroutine
from typing import Any

# A batch's objects die by reference count; collecting every 700 of them only rescans the batch.
# Imports are quicker for it too, so commands make their heavy ones inside `main`.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SECONDS_TO_EXIT = 5
# Left to itself, glibc keeps the freed arrays of an old model, and does so for each thread. By
# mallopt's numbers: blocks past a batch's size go straight back, and threads share one heap.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC_SETTINGS = {_M_TRIM_THRESHOLD: 12 << 20, _M_MMAP_THRESHOLD: 3 << 20, _M_ARENA_MAX: 1}
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def return_free_memory() -> None:
    """Gaps in the heap stay with the process until it asks for this."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def run_process(main: Coroutine[Any, Any, None]) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if _GLIBC:
        for setting in _MALLOC_SETTINGS.items():
            _GLIBC.mallopt(*setting)
    with asyncio.Runner() as runner:
        try:
            runner.run(main)
        except Exception:
            # After a stall, a thread may never return, and Python would wait for it.
            last_resort = threading.Timer(_SECONDS_TO_EXIT, os._exit, [1])
            last_resort.daemon = True
            last_resort.start()
            raise
        finally:
            gc.freeze()  # spares the exit a last collection of everything
