"""`make bench-soak`: mixed calls through every door for ten minutes, judged on what each process holds.

The engine is the shipped one. It holds 2,000 records in 50 lanes, 100 notes and 1,000 entities, and that set keeps its
size while its texts change: records are rewritten, deleted and restored, and the new ones are erased each round. The
calls are those of the interface matrix, about half of them writes, with single publishes of records and entities
beside them. Connections are made anew each round of 30 seconds, except that one `millpond mcp` lasts throughout.

Every process's private memory, threads and file handles are sampled each second. The first two fifths of the run warm
it up; the median of the last fifth is compared with that of the third. A refusal or a restart fails the run too.
"""

import argparse
import asyncio
import contextlib
import random
import tempfile
import time
from collections import Counter, defaultdict
from statistics import median

import psutil
import uvloop
from msgspec.json import encode

from tests.benchmarks.cases import READS, REWRITES, Case, entity
from tests.benchmarks.doors import DOORS, opened
from tests.benchmarks.interfaces import Shape, draws_for, load_entities
from tests.benchmarks.loading import anonymous_megabytes, load
from tests.benchmarks.targets import report
from tests.support.engines import Engine
from tests.support.entities import SENSORS

SHAPE, NOTES, ROUND_SECONDS = Shape(2000, 50), 100, 30
LASTING, PASSING_LANE = "MCP, stdio", "passing"
DOOR_WEIGHTS = dict.fromkeys(DOORS, 20) | {"CLI": 1}
ALLOWED = {"private MB": 5, "threads": 1, "file handles": 3}
"""Growth between the two fifths. At the default rate, 5 MB is about 400 bytes a call."""


def _note(draw):
    return {"lane": "notes", "source_type": "note", "uri": f"{draw.number % NOTES}.md", "payload": draw.text}


WRITES = [
    *REWRITES,
    Case("e_capture", None, _note),
    Case("e_ingest", None, lambda draw: {"lane": PASSING_LANE, "content": draw.text, "wait": "searchable"}),
]


def holdings(process):
    return dict(zip(ALLOWED, (anonymous_megabytes(process), process.num_threads(), process.num_fds()), strict=True))


def growth(samples):
    """Rows for `report`, from a list of holdings for each process."""
    for name, series in samples.items():
        fifth = len(series) // 5
        for measure, allowed in ALLOWED.items():
            early, late = (
                median(s[measure] for s in part) for part in (series[2 * fifth : 3 * fifth], series[-fifth:])
            )
            yield f"{name}: growth in {measure}, from {early:.0f}", late - early, "<=", allowed


def lasting_children(process):
    """The parser of captures lasts. The writer of a snapshot is gone in a moment, and has nothing to compare."""
    return [child for child in process.children(recursive=True) if child.create_time() < time.time() - ROUND_SECONDS]


async def watch(processes, samples):
    """A process's lasting children count as one more. Raises if a process has ended."""
    while True:
        for name, process in processes.items():
            samples[name].append(holdings(process))
            with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError, IndexError):
                if name != "supervisor" and (children := list(map(holdings, lasting_children(process)))):
                    samples[f"{name}'s children"].append({m: sum(each[m] for each in children) for m in ALLOWED})
        await asyncio.sleep(1)


async def one_round(engine, lasting, draw, rate, calls):
    async with opened(engine, [name for name in DOORS if name != LASTING]) as fresh, engine.nats() as connection:
        doors, jetstream, due = fresh | lasting, connection.jetstream(timeout=30), time.monotonic()
        end = due + ROUND_SECONDS
        while (now := time.monotonic()) < end:
            due += 1 / rate
            await asyncio.sleep(due - now)
            drawn, [name] = draw(), random.choices(list(DOOR_WEIGHTS), DOOR_WEIGHTS.values())
            if random.random() < 0.1:
                record = {"lane": drawn.lane, "key": "published", "content": drawn.text}
                await jetstream.publish("millpond.ingest", encode(record))
                await jetstream.publish(SENSORS, encode(entity(drawn.number)))
                name = "JetStream"
            else:
                case = random.choice(random.choice([READS, WRITES]))
                for step in filter(None, [case, case.after]):
                    await step.call(doors[name], drawn)
            calls[name] += 1
        await doors["HTTP"]("e_system", {"action": "erase", "lane": PASSING_LANE, "all": True})


async def soak(engine, minutes, rate):
    await load(engine, SHAPE.records, 0, SHAPE.size)
    await load_entities(engine)
    samples, calls = defaultdict(list), Counter()
    async with opened(engine, ["NATS"]) as aside, opened(engine, [LASTING]) as lasting, asyncio.TaskGroup() as tasks:
        [mcp] = [child for child in psutil.Process().children() if "mcp" in child.cmdline()]
        processes = {"supervisor": psutil.Process(engine.process.pid), **engine.children(), "millpond mcp": mcp}
        draw, watching = await draws_for(SHAPE, aside["NATS"]), tasks.create_task(watch(processes, samples))
        for _ in range(round(60 * minutes / ROUND_SECONDS)):
            await one_round(engine, lasting, draw, rate, calls)
            held = ", ".join(f"{name} {series[-1]['private MB']:.0f}" for name, series in samples.items())
            print(f"{calls.total():,} calls; private MB: {held}", flush=True)
        watching.cancel()
    async with engine.client() as client:
        status = await client.until_idle()
    print(f"\nCalls: {', '.join(f'{name} {count:,}' for name, count in calls.items())}; {status.records:,} records\n")
    return samples, status.failed + status.parked


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=50, help="calls a second, if the engine keeps up")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Engine(folder) as engine:
        samples, failed = uvloop.run(soak(engine, arguments.minutes, arguments.rate))
    report(*growth(samples), ("Records failed or parked", failed, "<=", 0))


if __name__ == "__main__":
    main()
