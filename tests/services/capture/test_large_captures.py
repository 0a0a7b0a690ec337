"""Many of the longest requests at once, over NATS, where nothing slows a sender down."""

import asyncio
import base64
import contextlib
import json

import pytest

from millpond.wire.capture import PAYLOAD_BYTES
from tests.support.engines import Engine, profile

pytestmark = pytest.mark.slow
AT_ONCE = 12


@pytest.fixture(scope="module")
def quiet_engine(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("large"), profiles=profile()) as running:
        yield running


@pytest.fixture(scope="module")
def payload():
    """No document, so that the router is soon done with it."""
    return bytes(PAYLOAD_BYTES)


async def test_each_is_taken_or_refused_as_overloaded_and_other_callers_go_on(quiet_engine, payload):
    fields = {"source_type": "document", "uri": "a", "encoding": "base64"}
    body = json.dumps(fields | {"payload": base64.b64encode(payload).decode()}).encode()
    async with contextlib.AsyncExitStack() as stack:
        senders = [await stack.enter_async_context(quiet_engine.nats()) for _ in range(AT_ONCE)]
        other = await stack.enter_async_context(quiet_engine.client(retries=0))
        sending = asyncio.gather(*(each.request("millpond.api.e_capture", body, 60) for each in senders))
        while not sending.done():
            await other.ingest("meanwhile")
        answers = [json.loads(each.data) for each in await sending]
    outcomes = {each.get("status") or each["error"]["code"] for each in answers}
    assert {"created"} <= outcomes <= {"created", "unchanged", "overloaded"}
    assert "Slow Consumer" not in (quiet_engine.data / "nats.log").read_text()


async def test_one_client_sends_them_in_turn_and_all_are_taken(quiet_engine, payload):
    async with quiet_engine.client(retries=0) as client:
        answers = await asyncio.gather(*(client.capture("document", f"{n}.pdf", payload) for n in range(8)))
    assert {each.status for each in answers} == {"created"}
