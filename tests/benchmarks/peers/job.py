"""What every peer's program does: reads the job as JSON on standard input, and prints timings and keys as JSON."""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Protocol

WARM_UP_RECORDS = 64


class Peer(Protocol):
    """Made with a folder to keep its files in, the model's name, and whether to use the int8 encoder."""

    name: str

    def load(self, lane, records):
        """Makes a new lane, and returns once all its records are on disk and searchable."""

    def add(self, record):
        """The same for one more record."""

    def find(self, lane, query):
        """The keys of the best ten."""


def timed(work, items):
    seconds, results = [], []
    for item in items:
        started = time.perf_counter()
        results.append(work(*item))
        seconds.append(time.perf_counter() - started)
    return seconds, results


def run(kind):
    job, lanes = json.load(sys.stdin), {}
    for record in job["records"]:
        lanes.setdefault(record["lane"], []).append(record)
    with tempfile.TemporaryDirectory() as folder:
        peer: Peer = kind(Path(folder), job["model"], job["tuned"])
        peer.load("warm-up", job["records"][:WARM_UP_RECORDS])
        peer.find("warm-up", "a first question")
        loading, _ = timed(peer.load, lanes.items())
        finds, keys = timed(peer.find, job["questions"])
        writes, _ = timed(peer.add, zip(job["singles"]))
    print(json.dumps({"name": peer.name, "load": sum(loading), "finds": finds, "keys": keys, "writes": writes}))
