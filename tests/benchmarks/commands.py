"""How long a person waits for a command.

Each command runs as a new process against the shipped engine, which holds one record and is otherwise idle. The figure
is the median wall-clock time from start to exit, after one run that warms the file cache. `lanes` stands for the
commands that are made from the operation table.
"""

import argparse
import statistics
import tempfile
import time

from tests.benchmarks import targets
from tests.support.engines import Engine


def median_ms(engine, runs, *arguments, env=None):
    taken = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        engine.cli(*arguments, env=env).check_returncode()
        taken.append(1000 * (time.perf_counter() - start))
    return statistics.median(taken[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder, Engine(folder) as engine:
        engine.cli("call", "ingest", "--content", "A heron", "--wait", "searchable").check_returncode()
        over_http = {"MILLPOND_NATS_URL": "", "MILLPOND_URL": engine.url}
        targets.report(
            ("`millpond status`, ms", median_ms(engine, runs, "status"), "<=", 300),
            ("`millpond status` over HTTP, ms", median_ms(engine, runs, "status", env=over_http), "<=", 300),
            ("`millpond find`, ms", median_ms(engine, runs, "find", "heron"), "<=", 300),
            ("`millpond lanes`, ms", median_ms(engine, runs, "lanes"), "<=", 300),
        )


if __name__ == "__main__":
    main()
