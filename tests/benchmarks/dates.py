"""Precision and recall of resolved dates on Microsoft's Recognizers-Text cases, beside stock chrono-node.

Both readers get each sentence with its reference time, and are scored alike:

- An expected date is an expression that the data set resolves to a date, a date and time, or a range of either. That
  includes "now", which Millpond leaves out on purpose.
- An answer is right if its text overlaps an expected date's and its value is one of those listed there (the set lists
  both the past and the future reading of "Friday"). Each expected date can be answered once.
- An answer that overlaps a time with no date, or an expression that the set leaves unresolved, is not scored. Any other
  answer is wrong, also one on a duration or a recurrence. Errors are wrong answers plus missed dates.

Values are compared in two ways. By `first day`, an answer must start on the right day, which asks nothing of stock
chrono-node that it was not built for. By `whole span`, the time of day and the end must agree too; the set ends "May 5
to May 7" on the 7th and "May" on June 1, so an end one day, month, quarter or year later than listed also counts. Where
the set gives one edge ("before 2018"), either edge of the answer may meet it. A stock result spans its finest certain
component.

The rules were written with the even-numbered cases in view; the odd-numbered ones are held out and reported apart.
"""

import argparse
import asyncio
import json
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import arrow
from py_mini_racer import MiniRacer

from millpond.wire.plugins import Extract
from millpond_plugins.chrono.reader import DateReader
from millpond_plugins.chrono.script import stock_script
from tests.benchmarks import targets

DATED = {"date", "daterange", "datetime", "datetimerange"}
STOCK = """
const edge = (parts) => [
  parts.dateWithoutTimezoneAdjustment().toISOString().slice(0, 19),
  ["minute", "hour", "day", "weekday", "month", "year"].find((name) => parts.isCertain(name)) ?? "day",
];
const stock = (text, now) => JSON.stringify(
  chrono.casual.parse(text, new Date(now + "Z"))
    .map((r) => [r.index, r.text, edge(r.start), r.end ? edge(r.end) : null]));
"""


class Answer(NamedTuple):
    index: int
    text: str
    start: datetime
    end: datetime


def wall(text):
    return datetime.fromisoformat(text).replace(tzinfo=None)


def reference(case):
    return case.get("Context", {}).get("ReferenceDateTime", "2016-11-07T00:00:00")[:19]


async def millpond_answers(cases):
    reader = DateReader()
    results = await reader.read([Extract(case["Input"], reference(case)) for case in cases])
    reader.close()
    for case, result in zip(cases, results, strict=True):
        answers, position = [], 0
        for each in result.eps:
            index = case["Input"].index(each.value, position)
            position = index + len(each.value)
            if each.start:
                answers.append(Answer(index, each.value, wall(each.start), wall(each.end)))
        yield answers


def stock_answer(index, text, first, last):
    def edges(moment, grain):
        return [each.naive for each in arrow.get(moment).span(grain.removeprefix("week"), bounds="[]")]

    ends_at_a_time = last and last[1] in ("minute", "hour")
    return Answer(index, text, edges(*first)[0], edges(*(last or first))[0 if ends_at_a_time else 1])


def stock_answers(cases):
    with MiniRacer() as engine:
        engine.eval(stock_script() + STOCK)
        found = [engine.eval(f"stock({json.dumps(case['Input'])}, '{reference(case)}')") for case in cases]
    return [[stock_answer(*each) for each in json.loads(results)] for results in found]


def values(expected):
    """The (start, end) of each listed reading; None for an edge that is not given."""
    found = []
    for value in (expected.get("Resolution") or {}).get("values", []):
        edges = value.get("value") or value.get("start"), value.get("end")
        if value.get("type") in DATED and all(edge is None or edge[:4].isdigit() for edge in edges) and any(edges):
            start, end = (edge and wall(edge) for edge in edges)
            if value["type"] == "date" and "value" in value:
                end = start + timedelta(days=1)
            found.append((start, end, "value" in value))
    return found


def same_first_day(answer, start, end, point):
    if point or (start and end):
        return answer.start.date() == start.date()
    return (start or end).date() in (answer.start.date(), answer.end.date())


def same_span(answer, start, end, point):
    if point:
        starts = answer.start == start.replace(second=0)
        return starts and (answer.end == end if end else answer.end - answer.start <= timedelta(hours=1))
    if not (start and end):
        return (start or end) in (answer.start, answer.end)
    later = [arrow.get(end).shift(**{unit: 1}).naive for unit in ("days", "months", "quarters", "years")]
    return answer.start == start and answer.end in (end, *later)


def is_unscored(expected):
    kinds = {value.get("type") for value in (expected.get("Resolution") or {}).get("values", [])}
    return not values(expected) and not kinds & {"duration", "set"}


def score(case, answers, agrees):
    waiting = [each for each in case["Results"] if values(each)]
    counts = Counter()
    for answer in answers:
        last = answer.index + len(answer.text) - 1
        under = [each for each in case["Results"] if each["Start"] <= last and answer.index <= each["End"]]
        right = [each for each in under if each in waiting and any(agrees(answer, *v) for v in values(each))]
        if right:
            waiting.remove(right[0])
            counts["right"] += 1
        elif not (under and all(map(is_unscored, under))):
            counts["wrong"] += 1
    counts["missed"] = len(waiting)
    return counts


def load(data):
    return json.loads((Path(data) / "dates-recognizers-text" / "DateTimeModel.json").read_text(encoding="utf-8-sig"))


async def collect(cases):
    return [answers async for answers in millpond_answers(cases)]


def rows(data):
    """Prints the comparison, and returns rows for `targets.report`. Call it outside an event loop."""
    cases = load(data)
    readers = {"stock chrono-node": stock_answers(cases), "Millpond": asyncio.run(collect(cases))}
    print("| Cases | Compared by | Reader | Precision | Recall | F1 | Errors |\n|---|---|---|---|---|---|---|")
    found = []
    for part, chosen in ("all", slice(None)), ("held out", slice(1, None, 2)):
        for method, agrees in ("first day", same_first_day), ("whole span", same_span):
            errors = []
            for name, answers in readers.items():
                scores = (score(*pair, agrees) for pair in zip(cases[chosen], answers[chosen], strict=True))
                total = sum(scores, Counter())
                right, wrong, missed = total["right"], total["wrong"], total["missed"]
                errors.append(wrong + missed)
                figures = right / (right + wrong), right / (right + missed), 2 * right / (2 * right + errors[-1])
                print(f"| {part} | {method} | {name} |", *(f"{each:.3f} |" for each in figures), errors[-1], "|")
            name = f"Dates, share of stock chrono-node's errors avoided ({part}, {method})"
            found.append((name, 1 - errors[1] / errors[0], ">=", 0.4))
    print()
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of data sets")
    targets.report(*rows(parser.parse_args().data))
