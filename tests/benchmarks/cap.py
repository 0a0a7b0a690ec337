"""`make bench-cap`: the largest requests that are allowed, and the next larger, with the engine under 2 GB.

The cap is a new memory cgroup that holds every process of the engine, and not this one. It is made under this
process's own, which takes root and cgroup v1; with v2, name a delegated cgroup with `--under`. File pages that the
engine reads or writes count against it, unless they were cached before.

Each request is sent over HTTP and over NATS, to one engine. It passes once nothing is pending, no component has
skipped or failed a record, and `find` gives a record for the word that its text ends with. Peak memory is the private
memory of all the processes, sampled ten times a second. One that is too large must be refused as `too_large`.
The real encoder needs some minutes for each 32 MiB of text.
"""

import argparse
import asyncio
import base64
import contextlib
import os
import random
import secrets
import tempfile
import time
from email.message import EmailMessage
from pathlib import Path

import psutil
import uvloop
from msgspec import Raw
from msgspec.json import encode

from millpond import limits
from millpond.errors import MillpondError
from millpond.wire.capture import PAYLOAD_BYTES
from tests.benchmarks.doors import opened
from tests.benchmarks.loading import anonymous_megabytes, encoder_up, glosses, stand_in
from tests.benchmarks.targets import report
from tests.support.engines import Engine

CAP_BYTES = 2_000_000_000
DOORS = ["HTTP", "NATS"]
AT_ONCE = 12


def prose(size, ending="end"):
    """Exactly `size` bytes, which JSON does not lengthen."""
    text = ". ".join(random.choices(glosses(), k=size // 50 + 50)).replace('"', "'")
    return f"{text[: size - len(ending) - 1]} {ending}"


def record(word, extra=0):
    properties = [f"p{n}:{prose(limits.PROPERTY_BYTES - 5)}" for n in range(limits.PROPERTIES)]
    return "e_ingest", {"lane": word, "content": prose(limits.CONTENT_BYTES + extra, word), "properties": properties}


def batch(word, extra=0, count=limits.RECORDS_PER_REQUEST):
    room = limits.REQUEST_BYTES + extra - len(encode({"records": [{"lane": word, "content": ""}] * count}))
    texts = [*(prose(room // count) for _ in range(count - 1)), prose(room // count + room % count, word)]
    return "e_ingest", {"records": [{"lane": word, "content": text} for text in texts]}


def _capture(word, source_type, payload, **more):
    return "e_capture", {"lane": word, "source_type": source_type, "uri": word, "payload": payload, **more}


def note(word, extra=0):
    return _capture(word, "note", prose(PAYLOAD_BYTES + extra, word))


def mail(word, extra=0):
    """Mostly an attachment, and sent in base64: the longest request there is."""
    message = EmailMessage()
    message["Subject"] = "Photographs"
    message.set_content(prose(1000, word))
    message.add_attachment(os.urandom(PAYLOAD_BYTES * 73 // 100), "image", "jpeg", filename="pond.jpg")
    payload = bytes(message).ljust(PAYLOAD_BYTES + extra, b"\n")
    return _capture(word, "email", base64.b64encode(payload).decode(), encoding="base64")


def webhook(word, extra=0):
    """Many small values, which take far more room parsed than sent."""
    payload = {"about": word, "readings": [{"at": [1, 2], "ok": {}}] * (PAYLOAD_BYTES // 21 - 10), "filler": ""}
    payload["filler"] = "-" * (PAYLOAD_BYTES + extra - len(encode(payload)))
    return _capture(word, "webhook", payload)


SHAPES = {each.__name__: each for each in (record, batch, mail, webhook, note)}


def own_cgroup():
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    paths = {controller: path for _, controller, path in lines}
    return Path(f"/sys/fs/cgroup/memory{paths['memory']}" if "memory" in paths else f"/sys/fs/cgroup{paths['']}")


@contextlib.contextmanager
def capped(engine, parent):
    """Runs the engine in a new cgroup, and yields a function that counts the processes killed for memory."""
    group = Path(tempfile.mkdtemp(prefix="millpond-", dir=parent))
    v2 = (group / "memory.max").exists()
    limit, events = ("memory.max", "memory.events") if v2 else ("memory.limit_in_bytes", "memory.oom_control")
    try:
        (group / limit).write_text(str(CAP_BYTES))
        (group / "cgroup.procs").write_text(str(engine.launch().pid))
        members = {str(child.pid) for child in engine.wait_ready().children().values()}
        assert members <= set((group / "cgroup.procs").read_text().split())
        yield lambda: int((group / events).read_text().partition("oom_kill ")[2].split()[0])
    finally:
        engine.stop()
        while (group / "cgroup.procs").read_text():
            time.sleep(0.1)
        group.rmdir()


async def sample_memory(engine, totals):
    supervisor = psutil.Process(engine.process.pid)
    while True:
        with contextlib.suppress(OSError, IndexError):  # A process ended meanwhile.
            totals.append(sum(map(anonymous_megabytes, [supervisor, *supervisor.children(recursive=True)])))
        await asyncio.sleep(0.1)


async def largest(engine, door, shape):
    word, totals = f"zq{secrets.token_hex(4)}", []
    request = encoded(*shape(word))
    sampling, started = asyncio.create_task(sample_memory(engine, totals)), time.perf_counter()
    answer = await door(*request)
    reply = time.perf_counter() - started
    assert not any("error" in each for each in answer.get("results", ())), answer
    async with engine.client() as client:
        status = await client.until_idle()
        found = await client.find(word, lane=word, match=[word])
    sampling.cancel()
    assert all(each.done == status.records for each in status.components.values()), status
    assert found.srs, status
    assert not found.degraded
    return reply, time.perf_counter() - started, max(totals)


def encoded(operation, fields):
    """So that the clock leaves out this process's own work."""
    return operation, Raw(encode(fields))


async def refusal(door, request):
    request = encoded(*request)
    started = time.perf_counter()
    try:
        await door(*request)
    except MillpondError as error:
        assert error.code == "too_large", error.message
        return time.perf_counter() - started, error.message
    raise AssertionError("a request past the limit was taken")


async def many_at_once(engine, door):
    """How many of the longest requests are taken, the others being refused as `overloaded`; and the peak memory."""
    requests, totals = [encoded(*mail(secrets.token_hex(4))) for _ in range(AT_ONCE)], []
    sampling = asyncio.create_task(sample_memory(engine, totals))
    answers = await asyncio.gather(*(door(*each) for each in requests), return_exceptions=True)
    refusals = [each for each in answers if isinstance(each, Exception)]
    assert all(isinstance(each, MillpondError) and each.code == "overloaded" for each in refusals), refusals
    async with engine.client() as client:
        await client.until_idle()
    sampling.cancel()
    return len(answers) - len(refusals), max(totals)


async def measure(engine, shapes, names):
    print("| Request | Door | Reply, s | Searchable, s | Peak MB | A byte more: refused in, s | With |")
    print("|---|---|---|---|---|---|---|")
    await encoder_up(engine)
    slowest = 0
    async with opened(engine, names) as doors:
        for shape in shapes:
            for name, door in doors.items():
                refused, message = await refusal(door, SHAPES[shape]("larger", extra=1))
                reply, searchable, peak = await largest(engine, door, SHAPES[shape])
                print(
                    f"| {shape} | {name} | {reply:.1f} | {searchable:.0f} | {peak:,.0f} | {refused:.2f} | {message} |"
                )
                slowest = max(slowest, refused)
        for name in names if "mail" in shapes else ():
            taken, peak = await many_at_once(engine, doors[name])
            print(f"| {AT_ONCE} mails at once: {taken} taken | {name} | | | {peak:,.0f} | | |")
        # The broker's own client refuses what is past its `max_payload`, so only HTTP can be sent far more.
        others = [(name, "1,001 records", batch("larger", count=limits.RECORDS_PER_REQUEST + 1)) for name in names]
        others += [("HTTP", "100 MiB", _capture("larger", "note", "x" * 100 * limits.MIB))] * ("HTTP" in names)
        for name, title, request in others:
            refused, message = await refusal(doors[name], request)
            print(f"| {title} | {name} | | | | {refused:.2f} | {message} |")
            slowest = max(slowest, refused)
    print()
    return slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--under", type=Path, help="the cgroup in which to make the engine's")
    parser.add_argument("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES))
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=DOORS)
    parser.add_argument("--stand-in", action="store_true", help="far quicker, but its encoder is outside the cap")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        if arguments.stand_in:
            engine = stack.enter_context(stand_in())()
        else:
            engine = Engine(stack.enter_context(tempfile.TemporaryDirectory()))
        count_kills = stack.enter_context(capped(engine, arguments.under or own_cgroup()))
        slowest = uvloop.run(measure(engine, arguments.shapes, arguments.doors))
        kills = count_kills()
    report(("Processes killed for memory", kills, "<=", 0), ("The slowest refusal, s", slowest, "<=", 1))


if __name__ == "__main__":
    main()
