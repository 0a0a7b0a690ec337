"""An erasure's `wait`."""

import asyncio

from millpond.errors import TryAgain
from millpond_services.api.engine import Engine
from millpond_services.store.tables import clearing

_WAIT_SECONDS = 100


async def until_cleared(engine: Engine, what: str) -> None:
    try:
        async with asyncio.timeout(_WAIT_SECONDS):
            await engine.freshness.catch_up()
            await _until_round_ends(engine)
            # Tags that were being derived during the first round reach the log after it, and need another.
            await _until_round_ends(engine)
    except TimeoutError:
        raise TryAgain(
            f"{what} are erased and their bytes are still being cleared; `status` shows the progress"
        ) from None


async def _until_round_ends(engine: Engine) -> None:
    with engine.read() as txn:
        asked = clearing.job(txn).asked
    await engine.store.until(lambda txn: clearing.job(txn).cleared >= asked)
