"""Every operation through every door, in engines of several shapes, and the worst gaps between them.

`make bench-scale` runs this at each size of its lane, then over many lanes and with long records. Run by itself, it
measures the shapes that its options name. The corpus and the stand-in encoder are those of `loading`.

A figure is the median of up to 15 calls, one at a time; a call that is slow gets as few as 5, and a command, which is a
new process, gets one. Each has its own question, record and lane, so among many lanes most calls find theirs cold.
The client is `Client.call` over NATS. MCP is spoken as bare JSON-RPC, and gives pages of 10 where the other doors give
20. Erasure and restoring have a benchmark of their own; other upkeep is not timed.
"""

import argparse
import asyncio
import random
import time
from dataclasses import dataclass, replace
from functools import cache
from statistics import median

import uvloop
from msgspec.json import encode

from tests.benchmarks.cases import ENTITIES, READS, WRITES, Draw, entity
from tests.benchmarks.doors import DOORS, opened
from tests.benchmarks.loading import (
    disk_bytes,
    encoder_up,
    glosses,
    load,
    private_megabytes,
    question_from,
    records,
    stand_in,
)
from tests.support.entities import SENSORS

FEWEST_CALLS, MOST_CALLS, SECONDS_PER_FIGURE = 5, 15, 0.08
GLOSSES_PER_LONG_RECORD = 25
SAMPLED_PAGES = 100
WORST = 8


@cache
def long_texts():
    return [". ".join(random.Random(n).sample(glosses(), GLOSSES_PER_LONG_RECORD)) for n in range(20_000)]


@dataclass(frozen=True)
class Shape:
    size: int
    lanes: int = 1
    long: bool = False

    def __str__(self):
        return f"{self.size:,}{' long' * self.long}{f' in {self.lanes:,} lanes' * (self.lanes > 1)}"

    @property
    def texts(self):
        return long_texts() if self.long else glosses()

    def lane(self, number):
        return "big" if self.lanes == 1 else f"lane {number % self.lanes}"

    def records(self, start, end):
        return [each | {"lane": self.lane(n)} for n, each in enumerate(records(self.texts, start, end), start)]


OTHER_SHAPES = [
    [Shape(size, 10_000) for size in (10_000, 100_000, 1_000_000)],
    [Shape(size, long=True) for size in (10_000, 100_000)],
    [Shape(size, 10_000, long=True) for size in (10_000, 100_000)],
]
"""The shapes of one list share an engine, which grows from each to the next."""


async def load_entities(engine):
    async with engine.nats() as connection, engine.client() as client:
        jetstream = connection.jetstream()
        await asyncio.gather(*[await jetstream.publish_async(SENSORS, encode(entity(n))) for n in range(ENTITIES)])
        await client.until_idle()


async def draws_for(shape, door):
    chance, sample = random.Random(str(shape)), []
    for _ in range(SAMPLED_PAGES):
        fields = {"lane": shape.lane(chance.randrange(shape.size)), "order_by": "content_time_desc"}
        if shape.lanes == 1:
            fields["end_date"] = f"{chance.randint(2016, 2024)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        sample += [{"sr_id": each["sr_id"], "lane": each["lane"]} for each in (await door("e_timeline", fields))["srs"]]

    def draw():
        number, query = chance.randrange(shape.size), question_from(chance.choice(glosses()))
        return Draw(number, shape.lane(number), chance.choice(shape.texts), query, chance.choice(sample))

    return draw


async def one_call(case, door, aside, drawn):
    if case.before:
        await case.before.call(aside, drawn)
    started = time.perf_counter()
    answer = await case.call(door, drawn)
    seconds = time.perf_counter() - started
    assert not answer.get("degraded"), (case.name, answer["degraded"])
    if case.after:
        await case.after.call(aside, drawn)
    return seconds


async def medians_ms(case, doors, draw):
    """The doors take turns in a changing order, so that none alone meets a cold cache or a busy moment."""
    seconds, turns = {name: [] for name in doors}, [name for name in doors if name != "CLI"]
    for made in range(MOST_CALLS):
        if made >= FEWEST_CALLS and sum(seconds["NATS"]) > SECONDS_PER_FIGURE:
            break
        for name in random.sample(turns, len(turns)):
            seconds[name].append(await one_call(case, doors[name], doors["NATS"], draw()))
    if "CLI" in doors:
        seconds["CLI"].append(await one_call(case, doors["CLI"], doors["NATS"], draw()))
    return {name: 1e3 * median(each) for name, each in seconds.items()}


class Matrix:
    def __init__(self, doors=tuple(DOORS)):
        self.doors = list(dict.fromkeys(["NATS", *doors]))
        self.figures = {}
        """Milliseconds, by shape, then case, then door."""

    async def measure(self, engine, shape):
        """The engine is running, and holds `shape.records(0, shape.size)`. It is left idle, with a few more."""
        table = self.figures[shape] = {}
        await load_entities(engine)
        async with opened(engine, self.doors) as doors, engine.client() as client:
            draw = await draws_for(shape, doors["NATS"])
            for case in [*READS, *WRITES]:
                table[case.name] = await medians_ms(case, doors, draw)
                await client.until_idle()

    async def grow(self, engine, shapes):
        await encoder_up(engine)
        have = 0
        for shape in shapes:
            seconds = await load(engine, shape.records, have, shape.size)
            await self.measure(engine, shape)
            disk = disk_bytes(engine.data) / shape.size
            costs = f"{private_megabytes(engine):,.0f} MB private | {disk:,.0f} B of disk each"
            print(f"| {shape} | records/s {(shape.size - have) / seconds:,.1f} | {costs} |", flush=True)
            have = shape.size

    def measure_other_shapes(self, new_engine, series=OTHER_SHAPES):
        for shapes in series:
            with new_engine() as engine:
                uvloop.run(self.grow(engine, shapes))

    def print(self):
        for shape, table in self.figures.items():
            print(f"\n| {shape}, ms | {' | '.join(self.doors)} |\n|---|{'---|' * len(self.doors)}")
            for case, row in table.items():
                print(f"| {case} |", *(f"{figure:.{2 if figure < 10 else 0}f} |" for figure in row.values()))
        print("\n| Worst gaps | Call | From, ms | To, ms | Times |\n|---|---|---|---|---|")
        for title, most, gaps in [*self._door_gaps(), *self._shape_gaps()]:
            for case, low, high in sorted(gaps, key=lambda gap: gap[1] - gap[2])[:most]:
                print(f"| {title} | {case} | {low:.2f} | {high:.2f} | {high / low:.1f} |")
        print(flush=True)

    def _door_gaps(self):
        """Medians over the shapes, which steadies them."""
        tables = list(self.figures.values())
        for door in self.doors[1:]:
            gaps = [(case, *(median(t[case][each] for t in tables) for each in ("NATS", door))) for case in tables[0]]
            yield f"{door} over NATS", 3, gaps

    def _shape_gaps(self):
        """Through NATS: each shape over the one that is plainer in one respect."""
        smallest = min(shape.size for shape in self.figures)
        for shape, table in self.figures.items():
            plainer = [replace(shape, size=smallest), replace(shape, lanes=1), replace(shape, long=False)]
            for base in (each for each in plainer if each != shape and each in self.figures):
                gaps = [(case, self.figures[base][case]["NATS"], row["NATS"]) for case, row in table.items()]
                yield f"{shape} over {base}", WORST, [gap for gap in gaps if gap[2] > 1.5 * gap[1]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--lanes", type=int, nargs="+", default=[1])
    parser.add_argument("--long", action="store_true", help="records of 2 kB in place of 80 bytes")
    parser.add_argument("--doors", nargs="+", choices=list(DOORS), default=list(DOORS))
    arguments = parser.parse_args()
    matrix = Matrix(arguments.doors)
    with stand_in() as new_engine:
        series = [[Shape(size, lanes, arguments.long) for size in arguments.sizes] for lanes in arguments.lanes]
        matrix.measure_other_shapes(new_engine, series)
    matrix.print()


if __name__ == "__main__":
    main()
