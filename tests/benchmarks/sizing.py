"""`make bench-sizing`: what a record and a question cost in each pod of the small overlay, run as local processes.

LoCoMo's turns are written in batches, and its questions are then asked one by one. Processor time is each process's
own, user and system, less what it uses when idle for as long. Memory is the resident set at the end. The first batch
is left out of every difference, since it pays for loading.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from statistics import fmean

import psutil

from millpond.client import Client
from tests.benchmarks.datasets import locomo
from tests.benchmarks.loading import disk_bytes
from tests.benchmarks.targets import report
from tests.support.manifests import new_secrets, workloads
from tests.support.pods import Pods, kubernetes_pods, object_store

BATCH = 250
IDLE_SECONDS = 10


async def spent(processes, work):
    """Seconds on the clock, and on the processor for each process."""

    def used():
        return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}

    before, started = used(), time.monotonic()
    await work
    return time.monotonic() - started, {name: seconds - before[name] for name, seconds in used().items()}


async def load(client, records):
    for at in range(0, len(records), BATCH):
        await client.ingest_batch(records[at : at + BATCH])
    await client.until_idle()


async def ask(client, questions):
    for asked in questions:
        await client.find(asked.query, lane=asked.lane, page_size=10)


async def measure(pods, s3, password, records, questions):
    await pods.until("readiness")
    processes = {name.removesuffix("-0"): psutil.Process(pod.process.pid) for name, pod in pods.pods.items()}

    def stored():
        volumes = {name: disk_bytes(pods.folder / "volumes" / f"data-{name}-0") for name in ("store", "nats")}
        return volumes | {"archive": sum(map(len, s3.objects("millpond/archive")))}

    async with Client(f"nats://clients:{password}@{pods.hosts['nats']}:4222") as client:
        await load(client, records[:BATCH])
        await ask(client, questions[:1])
        rest, before = await spent(processes, asyncio.sleep(IDLE_SECONDS)), stored()
        writing = await spent(processes, load(client, records[BATCH:]))
        after = stored()
        reading = await spent(processes, ask(client, questions))

    def each(name, measured, count):
        return max(0, measured[1][name] - rest[1][name] / rest[0] * measured[0]) / count * 1e3

    count, fullest = len(records) - BATCH, 0
    print(f"{count} records of {fmean(len(record['content']) for record in records):.0f} characters\n")
    print("| Pod | ms a record | ms a find | Idle, % of a core | MB |\n|---|---|---|---|---|")
    for name, process in processes.items():
        memory, idle = process.memory_info().rss, rest[1][name] / rest[0]
        costs = f"{each(name, writing, count):.3f} | {each(name, reading, len(questions)):.2f}"
        print(f"| {name} | {costs} | {idle * 100:.1f} | {memory / 1e6:.0f} |")
        limit = workloads("small")[name]["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["memory"]
        fullest = max(fullest, memory / (int(limit.removesuffix("Gi")) * 2**30))
    print("\nBytes a record:", {name: round((after[name] - before[name]) / count) for name in after}, "\n")
    report(("The fullest pod's memory over its limit", fullest, "<=", 0.5))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, help="fewer than all of them")
    arguments = parser.parse_args()
    data, secrets = locomo(arguments.data), new_secrets()
    records = data.records[: arguments.records]
    lanes = {record["lane"] for record in records}
    questions = [asked for asked in data.questions if asked.lane in lanes][:500]
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as bucket,
        object_store(bucket) as s3,
        Pods(folder, kubernetes_pods("small", {"millpond": secrets, "millpond-s3": s3.env}), "memory") as pods,
    ):
        for name in pods.pods:
            pods.start(name)
        asyncio.run(measure(pods, s3, secrets["CLIENTS_PASSWORD"], records, questions))


if __name__ == "__main__":
    main()
