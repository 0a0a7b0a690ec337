"""OpenTelemetry traces that follow a record through the components, if `OTEL_EXPORTER_OTLP_ENDPOINT` is set.

A trace's id is derived from the record's, so no context has to travel in the packs.
"""

import os
import time
from collections.abc import Iterable
from functools import cache

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision

from millpond_services.writes import digest


class _RecordIds(RandomIdGenerator):
    """`validate`'s span is the root, under an id that the other components can work out."""

    trace_id = 0
    is_root = False

    @property
    def root_id(self) -> int:
        return self.trace_id >> 64 or 1

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.root_id if self.is_root else super().generate_span_id()


@cache
def _tracer() -> tuple[trace.Tracer, TracerProvider, _RecordIds]:
    ids = _RecordIds()
    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "millpond")})
    provider = TracerProvider(resource=resource, id_generator=ids)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider.get_tracer("millpond"), provider, ids


def trace_batch(component: str, sr_ids: Iterable[str], started: int) -> None:
    """One span for each record, from `started` (in nanoseconds) until now."""
    tracer, provider, ids = _tracer()
    ended = time.time_ns()
    for sr_id in sr_ids:
        ids.trace_id, ids.is_root = int.from_bytes(digest(sr_id)), component == "validate"
        # The sampler goes by the trace's id, so every process decides as the root's did.
        sampled = provider.sampler.should_sample(None, ids.trace_id, "validate").decision != Decision.DROP
        root = trace.SpanContext(ids.trace_id, ids.root_id, is_remote=True, trace_flags=trace.TraceFlags(sampled))
        parent = None if ids.is_root else trace.set_span_in_context(trace.NonRecordingSpan(root))
        tracer.start_span(component, parent, attributes={"millpond.sr_id": sr_id}, start_time=started).end(ended)
