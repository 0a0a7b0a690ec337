import asyncio
import contextlib
import zlib

import psutil
import pytest

from millpond_services.capture.parsing import Parsing
from millpond_services.capture.processors.base import Captured
from tests.support.processing import pdf


@pytest.mark.slow
async def test_a_small_pdf_that_unpacks_without_end_fails_alone_and_within_the_memory_limit():
    letter = b"BT /F 12 Tf 50 700 Td (x) Tj ET"
    stream = zlib.compress((letter + b"\n") * 3_000_000)
    head = b"/Filter /FlateDecode /Length %d" % len(stream)
    bomb = pdf("x").replace(b"/Length %d" % len(letter), head).replace(letter, stream)
    parsing, peak = Parsing(), 0
    try:
        reading = asyncio.create_task(parsing.parse(Captured("document", "bomb.pdf", bomb)))
        while not reading.done():
            for child in psutil.Process().children():
                with contextlib.suppress(psutil.Error):
                    peak = max(peak, child.memory_info().rss)
            await asyncio.sleep(0.02)
        assert "more than 1 GiB" in reading.result().failure
        assert 2**29 < peak < 1.2 * 2**30
        assert (await parsing.parse(Captured("document", "good.pdf", pdf("heron")))).records
    finally:
        await parsing.stop()
