import asyncio
import contextlib
import zlib

import psutil
import pytest

from millpond_services.capture.parsing import Parsing
from millpond_services.capture.processors.base import Captured
from tests.support.extensions import install
from tests.support.processing import pdf

UNRULY = """
import os, time
from millpond.wire.ingest import NewRecord

def process(captured):
    print("chatter on standard output")
    match captured.payload:
        case b"die": os._exit(1)
        case b"hang": time.sleep(600)
        case b"raise": raise ValueError("the payload's own words")
        case b"number": yield NewRecord(content=7)
    yield NewRecord(content="fine")
"""


async def test_a_payload_that_breaks_its_processor_fails_alone(tmp_path, monkeypatch):
    env = install(tmp_path, {"unruly.py": UNRULY}, {"millpond.processors": {"unruly": "unruly:process"}})
    monkeypatch.setenv("PYTHONPATH", env["PYTHONPATH"])
    patient, hasty = Parsing(), Parsing(seconds=0.5)
    try:
        for payload, reason in [(b"die", "died"), (b"raise", "(ValueError)"), (b"number", "invalid record")]:
            failure = (await patient.parse(Captured("unruly", "u", payload))).failure
            assert reason in failure and "own words" not in failure
            assert [each.content for each in (await patient.parse(Captured("unruly", "u", b"ok"))).records] == ["fine"]
        assert "no processor" in (await patient.parse(Captured("absent", "u", b"ok"))).failure
        assert "took over" in (await hasty.parse(Captured("unruly", "u", b"hang"))).failure
    finally:
        await patient.stop()
        await hasty.stop()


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
