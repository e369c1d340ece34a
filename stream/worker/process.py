"""What a process that hosts a worker needs of Python."""

import asyncio
import gc
import os
import threading
from collections.abc import Coroutine
from typing import Any

# A batch's objects die by reference count; collecting every 700 of them only rescans the batch.
# Imports are quicker for it too, so commands make their heavy ones inside `main`.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SECONDS_TO_EXIT = 5


def run_process(main: Coroutine[Any, Any, None]) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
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
