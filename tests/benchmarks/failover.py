"""`make bench-failover`: how long writes pause when the broker that leads a stream is killed.

It is the fault suite's cluster and workload, with that one fault. A pause runs from SIGKILL until the first answer to
a write that was sent after it. The victim stays dead until then, and the history is checked at the end.
"""

import argparse
import statistics
import tempfile

import uvloop

from tests.benchmarks.targets import report
from tests.support.faults import Trial, kill
from tests.support.histories import violations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(folder, options.seed)
        found = violations(*uvloop.run(trial.run({(kill, "leader"): options.kills})))
    assert not found, found
    pauses = trial.pauses[kill, "leader"]
    report(
        ("Pause in writes after a leader's death, median s", statistics.median(pauses), "<=", 15),
        (f"The longest of {len(pauses)}, s", max(pauses), "<=", 15),
    )


if __name__ == "__main__":
    main()
