"""`make bench-scaling`: the pipeline's rate with one copy of a slow plugin and its component, and with four.

The plugin sleeps 20 ms a text and takes one text at a time, so one copy cannot pass 50 records a second. Each copy of
the component is a `millpond run` process with a plugin of its own. One broker, one store and the first three components
serve them all. The records go in as requests of 1,000, and the clock runs from the first until none is pending.
"""

import argparse
import contextlib
import tempfile
import threading
import time
from pathlib import Path

import uvloop

from tests.benchmarks.targets import report
from tests.support.clusters import Cluster
from tests.support.engines import STORING, profile
from tests.support.fake_plugins import FakePlugin, one_tag

SECONDS_A_TEXT = 0.02


def slow_plugin():
    turn = threading.Lock()

    def answer(request):
        with turn:
            time.sleep(SECONDS_A_TEXT)
        return one_tag(request)

    return FakePlugin(answer)


async def rate(folder, copies, count):
    with contextlib.ExitStack() as stack:
        plugins = [stack.enter_context(slow_plugin()) for _ in range(copies)]
        files = [{"plugins": {"slow": plugin.entry()}} for plugin in plugins]
        async with Cluster(folder, brokers=1, profiles=profile("plugin_slow"), plugins=files[0]) as cluster:
            cluster.add("store", "store", *STORING)
            for number, file in enumerate(files):
                cluster.add(f"copy-{number}", "plugin_slow", plugins=file)
            await cluster.start()
            async with cluster.client() as client:
                started = time.perf_counter()
                await client.ingest_many(f"Entry {number} of the ledger." for number in range(count))
                status = await client.until_idle()
                seconds = time.perf_counter() - started
    assert status.components["plugin_slow"].done == count, status
    print(f"{copies}: {count / seconds:.1f} records/s; texts by copy: {[len(each.requests) for each in plugins]}")
    return count / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=2500)
    count = parser.parse_args().records
    with tempfile.TemporaryDirectory() as folder:
        one, four = (uvloop.run(rate(Path(folder, str(copies)), copies, count)) for copies in (1, 4))
    report(("Rate of four copies of a slow plugin and its component, over one's", four / one, ">=", 3.5))


if __name__ == "__main__":
    main()
