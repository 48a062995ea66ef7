"""Running work beside the event loop's own, and ending it."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, TypeVarTuple

import structlog

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

# Not the loop's default threads: drivers may use those, and a slow SD card must not hold up a bus.
_THREADS = ThreadPoolExecutor(4, "disk")


async def on_disk(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """A thread cannot be interrupted, so a cancelled caller waits for it. No write outlives the lock that guards it."""
    future = asyncio.get_running_loop().run_in_executor(_THREADS, work, *arguments)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    """Also waits for them to end."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def wait_at_most(seconds: float, event: asyncio.Event) -> None:
    """Until it is set, or so many real seconds have passed."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def first_of(*jobs: Coroutine[Any, Any, Result]) -> Result:
    """Run them until one returns or raises, and end the others. Of two at once, the earlier argument counts."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        await cancel(*tasks)


def start_logged(work: Coroutine[None, None, None], name: str) -> asyncio.Task[None]:
    """A task that is meant to run for ever, so that its crash is logged at once."""

    def report(task: asyncio.Task[None]) -> None:
        if has_crashed(task):
            structlog.get_logger().error("a part of the daemon has crashed", part=name, exc_info=task.exception())

    task = asyncio.create_task(work, name=name)
    task.add_done_callback(report)
    return task


def has_crashed(task: asyncio.Task[None] | None) -> bool:
    return bool(task and task.done() and not task.cancelled() and task.exception())
