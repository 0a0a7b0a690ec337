"""Walks the operation table, so that an action added later is held to the same rules without a test of its own."""

import json
import re
import secrets

import jsonschema
import pytest

from millpond.errors import MillpondError
from millpond.wire.common import InLanes
from millpond_services.api.openapi import document
from millpond_services.api.operations import OPERATIONS
from millpond_services.api.schemas import fields_of
from tests.support.engines import Engine, profile

ACTIONS = [(operation.name, action) for operation in OPERATIONS.values() for action in operation.actions]
IN_LANES = [(name, action) for name, action in ACTIONS if not action.all_lanes and action.name != "whoami"]
THEIRS = "their-lane"
MARKER = "quokka"
NOBODY = "sr_" + "f" * 32

SAMPLES = {
    "query": f"{MARKER} heron",
    "by": "bird",
    "properties": ["bird:heron"],
    "match": ["bird:heron"],
    "content": "A heron again",
}
"""Given to every action that has the field."""
MORE = {
    "e_capture capture": {"source_type": "note", "uri": "heron.md", "payload": "A heron"},
    "e_property connect": {"sr_ids": None},
    "e_property disconnect": {"sr_ids": None},
    "e_property find": {"properties": None, "match": None, "label": "bird"},
    "e_system was_erased": {"rows": [["heron", "0" * 64]]},
    "e_timeline changes": {"query": None},
}
"""What else makes an action's request valid. A new action whose request is refused as `invalid` needs a line here."""
NEW = re.compile(r"sr_[0-9a-f]{32}|\d{4}-\d\d-\d\dT[\d:.]+")
"""The ids and times by which two answers of the same kind differ."""
ID_FIELDS = ("sr_id", "target", "sr_ids", "supersedes")


def each_of(actions):
    return pytest.mark.parametrize(("name", "action"), actions, ids=[f"{name} {each.name}" for name, each in actions])


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("walk"), profiles=profile("archive"), settings={"require_lane": True}) as up:
        yield up


@pytest.fixture(scope="module")
def described():
    return document()


@pytest.fixture
async def owner(strict):
    async with strict.client() as connected:
        yield connected


async def ask(client, name, body):
    try:
        return await client.call(name, **body)
    except MillpondError as error:
        return {"error": error.code, "message": error.message}


async def key_for(owner, strict, access="admin", **lanes):
    return strict.client(http=True, token=(await owner.call("e_key", action="create", access=access, **lanes))["key"])


def request_for(name, action, **ids):
    fields = fields_of(action)
    body = {field: value for field, value in (SAMPLES | ids).items() if field in fields}
    return body | {"action": action.name} | MORE.get(f"{name} {action.name}", {})


async def own_ids(owner, lane):
    one, two = [(await owner.ingest("A heron", lane=lane, properties=["bird:heron"])).sr_id for _ in range(2)]
    return {"sr_id": one, "target": two, "sr_ids": [one], "supersedes": [one]}


async def their_state(owner):
    records = await owner.call("e_timeline", lane=THEIRS, page_size=1000)
    return records, await owner.call("e_audit", action="list", lane=THEIRS, page_size=1000)


@each_of(IN_LANES)
async def test_an_action_keeps_to_the_lanes_of_its_key(strict, owner, described, lane, name, action):
    assert action.raw or issubclass(action.request, InLanes), "take `lane`, or be marked `all_lanes`"
    secret = {"properties": ["bird:heron", f"bird:{MARKER}"], "lane": THEIRS}
    theirs = (await owner.ingest(f"A heron and a {MARKER}", key=secrets.token_hex(4), **secret)).sr_id
    before, ids, fields = await their_state(owner), await own_ids(owner, lane), fields_of(action)
    body = request_for(name, action, **ids)
    async with await key_for(owner, strict, lane=lane) as caller:
        assert (await ask(caller, name, body | {"lane": THEIRS})).get("error") == "forbidden"
        if "lanes" in fields:
            assert (await ask(caller, name, body | {"lanes": [lane, THEIRS]})).get("error") == "forbidden"

        for field in fields.keys() & ID_FIELDS:
            answers = []
            for sr_id in (theirs, NOBODY):
                fresh = await own_ids(owner, lane) | {field: [sr_id] if isinstance(ids[field], list) else sr_id}
                answers.append(json.dumps(await ask(caller, name, request_for(name, action, **fresh))))
                answers[-1] = answers[-1].replace(sr_id, "ID")
            assert MARKER not in answers[0]
            assert NEW.sub("", answers[0]) == NEW.sub("", answers[1]), field

        # The same request, aimed at no one else, is answered: so the refusals above were for the lane.
        for sent in (body, request_for(name, action)):
            answer = await ask(caller, name, sent)
            assert not any(trace in json.dumps(answer) for trace in (MARKER, THEIRS, theirs))
            if sent is body:
                assert "error" not in answer, answer
                responses = described["paths"][f"/api/v2/{name[2:]}"]["post"]["responses"]
                jsonschema.validate(answer, described | responses["200"]["content"]["application/json"]["schema"])
    assert await their_state(owner) == before


@each_of([(name, action) for name, action in IN_LANES if action.needs_lane])
async def test_require_lane_holds_for_the_owner_and_for_a_key_with_two_lanes(strict, owner, lane, name, action):
    body = request_for(name, action, **await own_ids(owner, lane))
    async with await key_for(owner, strict, lanes=[lane, "default"]) as caller:
        for client in (owner, caller):
            answer = await ask(client, name, body)
            assert (answer.get("error"), "`lane`" in answer["message"]) == ("invalid", True)


async def test_what_belongs_to_no_lane_or_needs_more_access_is_forbidden(strict, owner, lane):
    async with (
        await key_for(owner, strict, lane=lane) as limited,
        await key_for(owner, strict, "read") as reader,
        await key_for(owner, strict, "write") as writer,
    ):
        for name, action in ACTIONS:
            barred = [limited] * action.all_lanes + [reader] * (action.access != "read")
            for caller in barred + [writer] * (action.access == "admin"):
                assert (await ask(caller, name, {"action": action.name})).get("error") == "forbidden", (name, action)
            assert not action.destructive or action.access != "read"


async def test_no_action_reaches_another_lanes_capture_by_its_id(strict, owner, lane):
    theirs = await owner.capture("note", f"{MARKER}.md", f"A {MARKER}", lane=THEIRS, wait="stored")
    before, nobodys = await their_state(owner), "src_" + "f" * 32
    async with await key_for(owner, strict, lane=lane) as caller:
        for name, action in IN_LANES:
            for field in fields_of(action).keys() & {"source_id", "source_ids"}:
                answers = []
                for source_id in (theirs.source_id, nobodys):
                    body = {"source_ids": [source_id]} if field == "source_ids" else {field: source_id, "deleted": True}
                    answer = await ask(caller, name, body | {"action": action.name})
                    answers.append(json.dumps(answer).replace(source_id, "ID"))
                assert answers[0] == answers[1], (name, action.name)
    await owner.until_idle()
    assert await their_state(owner) == before


async def test_a_read_action_writes_nothing(owner, lane):
    ids = await own_ids(owner, lane)
    before = await owner.call("e_audit", action="list", lane=lane)
    for name, action in IN_LANES:
        if action.access == "read":
            await owner.call(name, **request_for(name, action, **ids), lane=lane)
    assert await owner.call("e_audit", action="list", lane=lane) == before
