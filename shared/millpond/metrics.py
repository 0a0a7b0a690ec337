"""The engine's Prometheus metrics, beside the graph's own. No label holds a lane or any other text of a user's."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

OPERATION_SECONDS = Histogram("millpond_operation_seconds", "Time to answer a call.", ["operation"], buckets=_SECONDS)
OPERATION_ERRORS = Counter("millpond_operation_errors", "Refused calls.", ["operation", "code"])
BATCH_SECONDS = Histogram("millpond_batch_seconds", "Time to handle a batch.", ["component"], buckets=_SECONDS)
MESSAGES = Counter("millpond_messages", "Messages taken from a queue and finished.", ["component"])
PLUGIN_SECONDS = Histogram("millpond_plugin_seconds", "Time of a call to a plugin.", ["plugin"], buckets=_SECONDS)
PLUGIN_ERRORS = Counter("millpond_plugin_errors", "Calls to a plugin that gave no result.", ["plugin", "kind"])
STORE_LAG = Gauge("millpond_store_lag_entries", "Log entries that this store has yet to apply.", ["store"])

# Of the whole engine, and reported by the `api` service alone.
RECORDS = Gauge("millpond_records", "Records, by where they stand.", ["state"])
COMPONENT_RECORDS = Gauge(
    "millpond_component_records", "Records by their state in a component.", ["component", "state"]
)
PARKED = Gauge("millpond_parked_events", "Events that wait to be retried or discarded.", ["stream"])
OLDEST_PENDING = Gauge("millpond_oldest_pending_seconds", "Age of the oldest message in a queue.", ["stream"])
PLUGIN_UP = Gauge("millpond_plugin_up", "Whether a plugin that the profile uses is healthy.", ["plugin"])
