"""What is read as a date. The present is Wednesday 7 October 2026, 14:30, in Los Angeles."""

import pytest

from millpond.wire.plugins import Extract
from millpond_plugins.chrono.reader import DateReader

NOW = "2026-10-07T14:30:00-07:00"


@pytest.fixture
async def reader():
    made = DateReader()
    yield made
    made.close()


@pytest.fixture
def read(reader):
    async def extractions(text, now=NOW, **fields):
        [result] = await reader.read([Extract(text, now, "America/Los_Angeles", **fields)])
        return result.eps

    return extractions


def rows(table):
    return [tuple(cell.strip() for cell in line.split("|")) for line in table.strip().splitlines()]


def spans(eps):
    return [(each.value, f"{each.start} {each.end} {each.grain}") for each in eps if each.start]


CALENDAR = """
Renewal on 5 October 2026.        | 5 October 2026       | 2026-10-05 2026-10-06 day
Filed 10/5/2026                   | 10/5/2026            | 2026-10-05 2026-10-06 day
Filed 5.10.2026                   | 5.10.2026            | 2026-10-05 2026-10-06 day
Filed 2026-10-05                  | 2026-10-05           | 2026-10-05 2026-10-06 day
On May 5, 60 people came          | May 5                | 2026-05-05 2026-05-06 day
We moved in 2019                  | 2019                 | 2019-01-01 2020-01-01 year
after the 1987 crash              | 1987                 | 1987-01-01 1988-01-01 year
music of the 1990s                | 1990s                | 1990-01-01 2000-01-01 range
Ship in Q3 2026                   | Q3 2026              | 2026-07-01 2026-10-01 quarter
Third-quarter profit rose         | Third-quarter        | 2026-07-01 2026-10-01 quarter
the second half of 2025           | second half of 2025  | 2025-07-01 2026-01-01 range
We hiked last summer              | last summer          | 2026-06-01 2026-09-01 season
I will ski this winter            | this winter          | 2026-12-01 2027-03-01 season
It opens next week                | next week            | 2026-10-12 2026-10-19 week
We camped last weekend            | last weekend         | 2026-10-03 2026-10-05 range
It closed earlier this month      | earlier this month   | 2026-10-01 2026-11-01 month
I left two years ago              | two years ago        | 2024-01-01 2025-01-01 year
I called a few days ago           | a few days ago       | 2026-10-02 2026-10-06 range
over the past 3 days              | the past 3 days      | 2026-10-04 2026-10-08 range
It is due in two weeks            | two weeks            | 2026-10-21 2026-10-22 day
I ran last Fri                    | last Fri             | 2026-10-02 2026-10-03 day
It rained last night              | last night           | 2026-10-06 2026-10-07 day
Tuesday of last week              | Tuesday of last week | 2026-09-29 2026-09-30 day
the first week of May 2023        | the first week of May 2023 | 2023-05-01 2023-05-08 week
two days before Easter 2026       | two days before Easter 2026 | 2026-04-03 2026-04-04 day
from Nov 20 to Feb 2, 2025        | Nov 20 to Feb 2, 2025 | 2024-11-20 2025-02-03 range
between 2014 and 2018             | 2014 and 2018        | 2014-01-01 2019-01-01 range
"""
TENSES = """
He said Friday that it will close | Friday               | 2026-10-02 2026-10-03 day
He said it will close Friday      | Friday               | 2026-10-09 2026-10-10 day
On Monday, the board resigned     | Monday               | 2026-10-05 2026-10-06 day
Staff, who are unpaid, on Monday walked out | Monday | 2026-10-05 2026-10-06 day
See you Monday                    | Monday               | 2026-10-12 2026-10-13 day
She died Wednesday                | Wednesday            | 2026-10-07 2026-10-08 day
We married on November 3          | November 3           | 2025-11-03 2025-11-04 day
The vote is set for Sept. 3       | Sept. 3              | 2027-09-03 2027-09-04 day
It will be held in March          | March                | 2027-03-01 2027-04-01 month
It was on February 29             | February 29          | 2024-02-29 2024-03-01 day
LIMA, Oct 8 (Wire) - Prices fell  | Oct 8                | 2026-10-08 2026-10-09 day
"""
TIMES = """
tomorrow at 3pm        | tomorrow at 3pm        | 2026-10-08T15:00:00-07:00 2026-10-08T16:00:00-07:00 hour
Dec 5 at 9:30 am       | Dec 5 at 9:30 am       | 2026-12-05T09:30:00-08:00 2026-12-05T09:31:00-08:00 minute
Dec 5 at 9am ET        | Dec 5 at 9am ET        | 2026-12-05T09:00:00-05:00 2026-12-05T10:00:00-05:00 hour
at 14:00 UTC           | 14:00 UTC              | 2026-10-07T14:00:00+00:00 2026-10-07T14:01:00+00:00 minute
at 3pm get ready       | 3pm                    | 2026-10-07T15:00:00-07:00 2026-10-07T16:00:00-07:00 hour
2026-10-05T10:00+05:30 | 2026-10-05T10:00+05:30 | 2026-10-05T10:00:00+05:30 2026-10-05T10:01:00+05:30 minute
2026-03-08 02:30       | 2026-03-08 02:30       | 2026-03-08T03:30:00-07:00 2026-03-08T03:31:00-07:00 minute
last night at 9        | last night at 9        | 2026-10-06T21:00:00-07:00 2026-10-06T22:00:00-07:00 hour
11pm to 2am            | 11pm to 2am            | 2026-10-07T23:00:00-07:00 2026-10-08T02:00:00-07:00 range
2 hours ago            | 2 hours ago            | 2026-10-07T12:30:00-07:00 2026-10-07T12:31:00-07:00 minute
"""
QUESTIONS = """
what did we discuss in May        | May                  | 2026-05-01 2026-06-01 month
notes from december               | december             | 2025-12-01 2026-01-01 month
meetings on Friday                | Friday               | 2026-10-02 2026-10-03 day
what is planned for Friday        | Friday               | 2026-10-09 2026-10-10 day
what happened last year in May    | last year in May     | 2025-05-01 2025-06-01 month
what is happening this weekend    | this weekend         | 2026-10-10 2026-10-12 range
changes since June                | June                 | 2026-06-01 2026-07-01 month
"""


@pytest.mark.parametrize(("text", "value", "span"), rows(CALENDAR) + rows(TENSES) + rows(TIMES))
async def test_a_record_s_date_gets_its_span(read, text, value, span):
    assert spans(await read(text)) == [(value, span)]


@pytest.mark.parametrize(("text", "value", "span"), rows(QUESTIONS))
async def test_a_question_leans_to_the_past(read, text, value, span):
    assert spans(await read(text, question=True)) == [(value, span)]


@pytest.mark.parametrize("question", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        *("port 9077", "port 2019", "v1.2.3", "version 1.2.10", "192.168.1.10:8080", "CVE-2021-44228", "tel 555-2019"),
        *("we may march", "I sat in the sun", "this may help", "April told me", "a fall in prices", "do it now"),
        *("we won 3-1", "it ended 21:15", "John 3:16", "a 16:9 screen", "add 1/2 cup", "open 24/7", "$2019"),
        *("from 1000 to 2000", "in 2048 bytes", "good night", "wait a second", "she is in her 30s", "10 years old"),
        *("February 30, 2026", "Feb 30", "0000-01-01", "in 99999", "9999 years ago", "https://a.example/2019/10/05/"),
    ],
)
async def test_what_is_no_date_gets_no_span(read, text, question):
    assert spans(await read(text, question=question)) == []


@pytest.mark.parametrize(
    ("text", "label", "value"),
    [
        ("we waited for 3 hours", "duration", "3 hours"),
        ("I finished in two weeks", "duration", "two weeks"),
        ("we meet every Monday at 4pm", "recurrence", "every Monday at 4pm"),
    ],
)
async def test_lengths_and_repeats_are_tags(read, text, label, value):
    assert [(each.label, each.value, each.start) for each in await read(text)] == [(label, value, None)]


async def test_without_a_reference_time_only_full_dates_have_spans(read):
    eps = await read("Yesterday; on Friday; May 5; at 3pm; from 2019 to today; 5 October 2026", now=None)
    assert [each.value for each in eps if not each.start] == ["Yesterday", "Friday", "May 5", "3pm", "2019 to today"]
    assert spans(eps) == [("5 October 2026", "2026-10-05 2026-10-06 day")]


async def test_the_reference_time_is_read_in_its_own_offset(read):
    assert spans(await read("today", now="2026-10-08T01:00:00+09:00")) == [("today", "2026-10-08 2026-10-09 day")]


async def test_hours_are_counted_across_a_change_of_the_clocks(read):
    [found] = await read("3 hours ago", now="2026-11-01T03:00:00-08:00")
    assert found.start == "2026-11-01T01:00:00-07:00"


async def test_a_later_date_counts_from_the_one_before_it(read):
    eps = await read("It began on 5 May 2020 and ended two days later.", now=None)
    assert [each.start for each in eps] == ["2020-05-05", "2020-05-07"]


async def test_a_lone_time_takes_the_day_of_its_sentence(read):
    assert (await read("Let's meet Friday, say at 3pm"))[1].start == "2026-10-09T15:00:00-07:00"
