"""Runs a coroutine from ordinary code, in a script or under a notebook's own event loop."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
CLEAN_UP_SECONDS = 3


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels the coroutine and gives it a moment to clean up."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    finished: Future[None] = Future()

    def run() -> None:
        try:
            loop.run_until_complete(asyncio.wait([task]))
            loop.run_until_complete(loop.shutdown_asyncgens())
        finally:
            loop.close()
            finished.set_result(None)

    threading.Thread(target=run, name="workup", daemon=True).start()
    try:
        finished.result()
    except BaseException:
        with suppress(RuntimeError, TimeoutError):  # It has just ended, or will not end in time.
            loop.call_soon_threadsafe(task.cancel)
            finished.result(CLEAN_UP_SECONDS)
        raise
    return task.result()
