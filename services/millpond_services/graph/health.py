"""The metrics of `graph-ingest`, and its error rate."""

import time
from collections import deque

from prometheus_client import Counter, Histogram

PROCESSED = Counter("graph_ingest_entities_processed_total", "Entity events merged into the store")
TRIPLES_ADDED = Counter("graph_ingest_triples_added_total", "Triples that events added to entities")
ERRORS = Counter("graph_ingest_errors_total", "Entity events that were parked")
DURATION = Histogram(
    "graph_ingest_processing_duration_seconds",
    "Each event's share of the time that its batch took",
    buckets=(0.00005, 0.0001, 0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5),
)

_WINDOW_SECONDS = 60
_SUSTAINED_SECONDS = 10


class ErrorRate:
    """Too high when, of the last minute's seconds, ten had errors, and most of that minute's events were bad."""

    def __init__(self) -> None:
        self._seconds: deque[list[int]] = deque(maxlen=_WINDOW_SECONDS)

    def count(self, good: int, bad: int, now: float | None = None) -> None:
        second = int(time.monotonic() if now is None else now)
        if not self._seconds or self._seconds[-1][0] != second:
            self._seconds.append([second, 0, 0])
        self._seconds[-1][1] += good
        self._seconds[-1][2] += bad

    def trouble(self, now: float | None = None) -> str | None:
        horizon = (time.monotonic() if now is None else now) - _WINDOW_SECONDS
        recent = [row for row in self._seconds if row[0] > horizon]
        good, bad = sum(row[1] for row in recent), sum(row[2] for row in recent)
        if bad > good and sum(row[2] > 0 for row in recent) >= _SUSTAINED_SECONDS:
            return f"{bad} of the last minute's {good + bad} events were parked; see e_entity `failures`"
        return None
