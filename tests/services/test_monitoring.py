import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.asking import status_and_text
from tests.support.engines import Engine, eventually, free_port, profile


def get(url, token=None):
    try:
        return status_and_text(url, headers={"Authorization": f"Bearer {token}"})
    except OSError:
        return None, ""


def total(text, name, **labels):
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    matching = [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]
    assert matching, name
    return sum(matching)


@pytest.mark.slow
async def test_one_scrape_covers_every_process(tmp_path):
    down = {"url": f"http://127.0.0.1:{free_port()}/invoke"}
    with Engine(tmp_path, plugins={"plugins": {"embed": down}}, profiles=profile("embed")) as engine:
        async with engine.client() as client, engine.nats() as connection:
            await connection.jetstream().publish("millpond.ingest", b"{}")
            await client.ingest("A secret.", lane="private", wait="searchable")
        assert get(f"{engine.url}/metrics")[0] == 401
        text = get(f"{engine.url}/metrics", engine.token)[1]
    assert total(text, "millpond_records", state="pending") == 1
    assert total(text, "millpond_oldest_pending_seconds", stream="pipeline") > 0
    assert total(text, "millpond_parked_events") == 1
    assert total(text, "millpond_plugin_errors_total", plugin="embed", process="back") > 0
    assert total(text, "millpond_plugin_up", plugin="embed") == 0
    assert total(text, "millpond_batch_seconds_count", component="persist", process="front") >= 1
    assert total(text, "millpond_operation_seconds_count", operation="e_ingest") == 1
    assert total(text, "millpond_store_lag_entries") == 0
    assert "private" not in text


async def test_a_service_without_its_broker_is_live_and_not_ready(tmp_path):
    port = free_port()
    engine = Engine(tmp_path, {"MILLPOND_TOKEN": "secret"}, profiles=profile())
    engine.run_service("persist", env={"MILLPOND_MONITOR_PORT": str(port)})
    try:
        await eventually(lambda: get(f"http://127.0.0.1:{port}/live")[0] == 200)
        assert get(f"http://127.0.0.1:{port}/ready")[0] == 503
        engine.start()
        await eventually(lambda: get(f"http://127.0.0.1:{port}/ready")[0] == 200)
    finally:
        engine.stop()


@pytest.fixture
def collector():
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            spans.extend(span for each in request.resource_spans for scope in each.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


async def test_a_trace_follows_a_record_through_the_components(tmp_path, collector):
    url, spans = collector
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    with Engine(tmp_path, env, profiles=profile("archive")) as engine:
        async with engine.client() as client:
            written = await client.ingest("Follow me.")
        await eventually(lambda: len(spans) >= 4)
    by_name = {span.name: span for span in spans}
    root = by_name.pop("validate")
    assert set(by_name) == {"persist", "agent_properties", "archive"}
    assert {(span.trace_id, span.parent_span_id) for span in by_name.values()} == {(root.trace_id, root.span_id)}
    assert root.attributes[0].value.string_value == written.sr_id
