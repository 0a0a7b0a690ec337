"""Back-off."""

import asyncio
from collections.abc import Awaitable, Callable

from millpond.errors import TryAgain
from millpond.logs import log


def pause(failures: int, longest: float = 1.0) -> float:
    """Seconds to wait after this many failures in a row."""
    return min(longest, 0.025 * 2.0 ** min(failures, 30))


async def persist[T](attempt: Callable[[], Awaitable[T]], event: str, **context: object) -> T:
    """Repeats `attempt` for as long as it raises `TryAgain`, and logs `event` once if that lasts."""
    failures = 0
    while True:
        try:
            return await attempt()
        except TryAgain as error:
            failures += 1
            if failures == 7:
                log.warning(event, reason=error.message, **context)
        await asyncio.sleep(pause(failures))
