import asyncio

import pytest

from millpond import times
from millpond.bus import streams
from millpond_services.scheduler.clock import HOUR, strike_hours
from tests.support.brokers import bare_broker, connected


class Clock:
    """Jumps ahead instead of sleeping, and ends the scheduler at `end`."""

    def __init__(self, start, end):
        self.time, self.end = start, end

    async def sleep(self, seconds):
        self.time += round(seconds * times.SECOND)
        if self.time > self.end:
            raise TimeoutError
        await asyncio.sleep(0)


async def test_there_is_one_event_an_hour_however_many_schedulers_run(tmp_path):
    with bare_broker(tmp_path) as url:
        async with connected(url) as broker:
            for minute in (1, 17, 59):
                clock = Clock(100 * HOUR + minute * 60 * times.SECOND, 103 * HOUR + HOUR // 2)
                with pytest.raises(TimeoutError):
                    await strike_hours(broker, lambda clock=clock: clock.time, clock.sleep)
            assert (await broker.state(streams.SCHEDULE)).messages == 3
