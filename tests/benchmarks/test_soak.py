import subprocess
import sys

import psutil
import pytest

from tests.benchmarks.soak import growth, holdings

_ON_EACH_LINE = """
import sys, threading
kept = []
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


@pytest.mark.parametrize(
    ("step", "leaked"),
    [
        ("kept[:] = [b'x' * 2_000_000]", []),
        ("kept.append(b'x' * 2_000_000)", ["private MB"]),
        ("threading.Thread(target=threading.Event().wait, daemon=True).start()", ["threads"]),
        ("kept.append(open(sys.executable, 'rb'))", ["file handles"]),
    ],
)
def test_the_soak_tells_a_leak_from_steady_use(step, leaked):
    series, pipes = [], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _ON_EACH_LINE], text=True, **pipes) as process:
        for _ in range(20):
            print(step, file=process.stdin, flush=True)
            process.stdout.readline()
            series.append(holdings(psutil.Process(process.pid)))
    missed = [name.partition(",")[0] for name, figure, _, allowed in growth({"it": series}) if figure > allowed]
    assert missed == [f"it: growth in {measure}" for measure in leaked]
