"""Running several coroutines as one."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any


async def until_first_ends(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Run them all until one returns or raises, then cancel the rest and pass its error on."""
    await _run(coroutines, asyncio.FIRST_COMPLETED)


async def together(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Run them all to their ends. The first error cancels the rest, and is passed on."""
    await _run(coroutines, asyncio.FIRST_EXCEPTION)


async def _run(coroutines: Iterable[Coroutine[Any, Any, object]], until: str) -> None:
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=until)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
