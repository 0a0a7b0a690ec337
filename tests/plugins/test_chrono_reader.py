"""The date reader on long and odd texts, on other hosts, and inside the engine."""

import asyncio
import os
import subprocess
import sys
from contextlib import closing
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from millpond.wire.plugins import Extract
from millpond_plugins.chrono.reader import DateReader

NOW = "2026-10-07T14:30:00-07:00"
WORDS = """
last next this every the of in on at to and between from since before after ago later week weekend day days month years
hours quarter half first 31st May march Feb Friday sat summer Easter noon night morning tomorrow now 0 1 5 12 29 30 0000
2019 9998 99999 3pm 12:30 24:00 2/29 2026-03-08 2026-11-01T01:30 Q4 1990s UTC+99 ET -0700 a few two - , . 😀
"""
TEXTS = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join)
REFERENCES = st.sampled_from([None, NOW, "0002-01-01T00:00:00+14:00", "9998-12-31T23:59:00-12:00"])


async def read_afresh(items):
    with closing(DateReader()) as reader:
        return await reader.read(items)


@settings(max_examples=30)
@given(st.lists(st.tuples(TEXTS, REFERENCES, st.booleans()), min_size=20, max_size=30))
def test_any_mix_of_date_words_gives_well_formed_spans(cases):
    items = [Extract(text, now, "America/Los_Angeles", question) for text, now, question in cases]
    with capture_logs() as logged:
        results = asyncio.run(read_afresh(items))
    assert logged == []
    for item, result in zip(items, results, strict=True):
        for each in result.eps:
            assert each.value in item.text
            assert each.start is None or datetime.fromisoformat(each.start) < datetime.fromisoformat(each.end)


async def test_a_date_is_read_once_wherever_a_long_text_is_cut():
    sentence = " We met on Nov. 3 at 5pm. "
    texts = ["😀" * length + sentence + "x" * 3000 for length in range(2015, 2055)]
    results = await read_afresh([Extract(text, NOW) for text in texts])
    assert {tuple(each.start for each in result.eps) for result in results} == {("2025-11-03T17:00:00+00:00",)}


@pytest.mark.parametrize("filler", ["1", "a1", "12:"])
async def test_a_question_is_answered_while_a_mebibyte_is_read(filler):
    own = DateReader()
    long = asyncio.create_task(own.read([Extract(filler * (2**20 // len(filler)) + ". Signed 5 May 2020.")]))
    await asyncio.sleep(0)
    [answer] = await own.read([Extract("in May", NOW, question=True)])
    overtook = not long.done()
    [result] = await long
    own.close()
    assert (answer.eps[0].start, result.eps[-1].start) == ("2026-05-01", "2020-05-05")
    assert overtook


PROGRAM = """
import asyncio
from millpond.wire.plugins import Extract
from millpond_plugins.chrono.reader import DateReader

async def main():
    text = "Yesterday. Today at 2:30am ET. March 29 at 2:30am CET. It will be on Monday at 9am. 10/4/2026. 3 hours ago."
    reader = DateReader()
    [result] = await reader.read([Extract(text, "2026-03-08T00:30:00-08:00", "America/Los_Angeles")])
    print(*(each.start for each in result.eps))
    reader.close()

asyncio.run(main())
"""


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Pacific/Kiritimati"])
def test_the_host_s_zone_changes_nothing(zone):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env={**os.environ, "TZ": zone}, capture_output=True, check=True
    )
    assert done.stdout.decode().split() == [
        "2026-03-07",
        "2026-03-08T03:30:00-04:00",
        "2026-03-29T03:30:00+02:00",
        "2026-03-09T09:00:00-07:00",
        "2026-10-04",
        "2026-03-07T21:30:00-08:00",
    ]


async def test_the_engine_keeps_the_spans_of_a_record(client, lane):
    content = "I sat in the sun last weekend and opened port 9077 for 3 hours."
    stored = await client.call("e_ingest", content=content, occurred_at=NOW, lane=lane, wait="searchable")
    seen = await client.call("e_system", action="inspect", sr_id=stored["sr_id"])
    assert seen["spans"] == [{"text": "last weekend", "start": "2026-10-03", "end": "2026-10-05", "grain": "range"}]
    assert "3 hours" in seen["tags"]
