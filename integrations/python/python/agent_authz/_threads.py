"""Blocking work, kept off the event loop."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def start(work: Callable[[], T]) -> asyncio.Future[T]:
    """Runs `work` on the loop's pool of threads."""
    return asyncio.get_running_loop().run_in_executor(None, contextvars.copy_context().run, work)


async def complete(work: Callable[[], T]) -> T:
    """Runs `work` to its end, even if the caller is cancelled while it waits for a thread."""
    return await asyncio.shield(start(work))


async def call(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Calls a function of the user's, which may be async. One that is not runs on a thread."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **keywords)
    result = await asyncio.to_thread(function, *args, **keywords)
    return await result if inspect.isawaitable(result) else result
