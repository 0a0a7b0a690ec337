"""Capture: memory on a large mbox, the processors' pace beside the encoder's, and the rescan of a vault.

The mail is generated: 200 words each, and a random image that brings the mbox to 100 kB a mail.

- Memory: `millpond ingest` stores the mbox in an engine without plugins. The figure is the peak, sampled ten times a
  second, of the anonymous resident memory of all the engine's processes and the command, less the idle engine's.
  Pages of files that LMDB maps are the kernel's cache, and are shown apart.
- Pace: the records a second of that run, from the command's start to its end, over the records a second that the
  shipped engine makes searchable when it is given the same texts as plain records.
- Rescan: the wall time of `millpond source --once`, process start included, over a vault that it has already read.
"""

import argparse
import asyncio
import base64
import contextlib
import json
import random
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks import targets
from tests.support.captures import entries, light_engine, poll_once
from tests.support.engines import Engine

MB = 10**6
WORDS = (
    "the a of and to in on with after before heron otter sluice gate weir mill wheel pond reed bank water level rain "
    "survey repair budget meeting plan report team week morning checked measured agreed raised cleared found"
)


def prose(chance, words):
    return "\n".join(" ".join(chance.choices(WORDS.split(), k=10)).capitalize() + "." for _ in range(words // 10))


def write_mbox(path, mails):
    chance = random.Random(1)
    with path.open("wb") as file:
        for number in range(mails):
            head = (
                f"From a@example.com Mon Oct  5 10:00:00 2026\nFrom: Sender <s{number % 50}@example.com>\n"
                f"To: me@example.com\nDate: Mon, 5 Oct 2026 10:00:00 +0000\nSubject: Survey {number}\n"
                f"Message-ID: <{number}@example.com>\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n"
                f"--b\nContent-Type: text/plain\n\n{prose(chance, 200)}\n"
                "--b\nContent-Type: image/jpeg; name=photo.jpg\nContent-Transfer-Encoding: base64\n\n"
            )
            file.write(head.encode() + base64.encodebytes(chance.randbytes(73_000)) + b"--b--\n\n")


def memory():
    """Of all this program's descendants: anonymous and mapped bytes, and by process the anonymous ones."""
    own, mapped = {}, 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            info = process.memory_info()
            own[process] = info.rss - info.shared
            mapped += info.shared
    return sum(own.values()), mapped, own


async def store_mail(engine, mbox, mails):
    idle, idle_mapped, _ = memory()
    peak, mapped, started = idle, idle_mapped, time.monotonic()
    command = asyncio.create_task(asyncio.to_thread(engine.cli, "ingest", mbox, "--lane", "mail", "--json"))
    while not command.done():
        now, now_mapped, _ = memory()
        peak, mapped = max(peak, now), max(mapped, now_mapped)
        await asyncio.wait([command], timeout=0.1)
    seconds, summary = time.monotonic() - started, json.loads(command.result().stdout)
    assert (summary["created"], summary["failed"], summary["pending"]) == (mails, 0, 0), summary
    print(f"{mails} mails, {mbox.stat().st_size / MB:,.0f} MB, in {seconds:.1f} s")
    print(f"Mapped file pages grew by {(mapped - idle_mapped) / MB:,.0f} MB")
    return (peak - idle) / MB, summary["records"] / seconds


async def encoder_rate(folder, texts):
    with Engine(folder) as engine:
        async with engine.client() as client:
            await client.ingest("Warms the plugins up.", wait="searchable")
            started = time.monotonic()
            await client.ingest_many(texts)
            await client.until_idle()
            return len(texts) / (time.monotonic() - started)


def rescan_seconds(engine, vault, notes):
    chance = random.Random(2)
    for number in range(notes):
        (folder := vault / f"topic {number % 100}").mkdir(parents=True, exist_ok=True)
        (folder / f"note {number}.md").write_text(f"# Note {number}\n\n{prose(chance, 100)}")
    time.sleep(2.1)  # The source reads a younger file again in any case.
    source = {"type": "folder", "path": str(vault), "lane": "notes"}
    assert poll_once(engine, vault=source)["vault"]["created"] == notes
    started = time.monotonic()
    assert poll_once(engine, vault=source)["vault"]["records"] == 0
    return time.monotonic() - started


async def main(folder, mails, notes):
    write_mbox(folder / "mail.mbox", mails)
    with light_engine(folder / "light") as engine:
        extra, captured = await store_mail(engine, folder / "mail.mbox", mails)
        async with engine.client() as client:
            texts = [each.content for each in await entries(client, "mail")]
            await client.until_idle()
        rescan = rescan_seconds(engine, folder / "vault", notes)
    encoded = await encoder_rate(folder / "shipped", texts)
    print(f"Records a second: {captured:,.0f} captured, {encoded:,.0f} made searchable\n")
    targets.report(
        (f"Extra memory to store {mails:,} mails (MB)", extra, "<=", 300),
        ("Pace of capture over the encoder's", captured / encoded, ">=", 1),
        (f"Rescan of {notes:,} unchanged notes (s)", rescan, "<=", 2),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, default=10_000)
    parser.add_argument("--notes", type=int, default=5000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), options.mails, options.notes))
