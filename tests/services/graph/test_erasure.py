"""Erasing entities, by id or through the record that a searchable port keeps of one."""

import asyncio
import contextlib
import itertools
import json

import pytest

from millpond.bus.commit import log_entry
from millpond_services.graph.facts import read_event
from millpond_services.store.applier import apply_entries
from millpond_services.store.database import Database
from millpond_services.store.schema import TABLES
from millpond_services.store.tables import clearing
from millpond_services.store.tables.entity_feeds import TextsDue, texts_due
from millpond_services.store.tables.entity_writes import Arrive, EraseEntities
from millpond_services.store.tables.position import Position
from millpond_services.store.tables.versions import Persist
from millpond_services.writes import Stamp
from tests.support.applying import START
from tests.support.captures import text_of
from tests.support.engines import Engine, eventually, profile
from tests.support.entities import SENSORS, Graph, event, port, triples, values_of
from tests.support.memories import files_holding, lose_all_but_the_archive

MARKER = "zq7markerzq7"
PUMP, TANK, VALVE = (f"o.p.d.s.{kind}.1" for kind in ("pump", "tank", "valve"))
NOTES = "notes.entity"


@pytest.fixture
def own(tmp_path):
    ports = {"inputs": [port(SENSORS), port(NOTES) | {"searchable": True, "lane": "things"}]}
    settings = {"graph": {"ports": ports, "enable_hierarchy": True}}
    with Engine(tmp_path, profiles=profile("archive"), settings=settings) as engine:
        yield engine


async def test_erasing_an_entitys_record_leaves_its_text_in_no_file(own):
    async with Graph.of(own) as graph:
        await graph.publish(event(PUMP, owner=MARKER), subject=NOTES)
        await graph.publish(event(TANK, place="cellar"))
        assert await graph.client.call("e_system", action="erase", lane="things", all=True, wait=True) == {"count": 1}
        assert files_holding(own.data, MARKER) == []
        assert await graph.state(PUMP) is await graph.in_bucket(PUMP) is None
        assert values_of(await graph.in_bucket(TANK)) == {"place": ["cellar"]}


async def test_a_key_that_is_limited_to_lanes_erases_the_record_and_not_the_entity(own):
    async with Graph.of(own) as graph, own.client(lanes=["things"]) as limited:
        await graph.publish(event(PUMP, owner=MARKER), subject=NOTES)
        await limited.call("e_system", action="erase", all=True)
        await graph.publish(event(PUMP, place="cellar"), subject=NOTES)
        assert await text_of(limited, "things") == f"{PUMP}\nplace: cellar"
        assert values_of(await graph.state(PUMP)) == {"owner": [MARKER], "place": ["cellar"]}


async def test_erasing_a_record_that_only_links_to_an_entity_leaves_the_entity_and_none_of_the_record(own):
    async with Graph.of(own) as graph:
        await graph.publish(event(PUMP, place="cellar"), subject=NOTES)
        links = [f"entity:{PUMP}", f"entity:o.p.d.s.t.{MARKER}"]
        await graph.client.ingest(MARKER, properties=links, key=links[0], source_type="entity", lane="own")
        await graph.client.call("e_system", action="erase", lane="own", all=True, wait=True)
        assert files_holding(own.data, MARKER) == []
        assert values_of(await graph.state(PUMP)) == {"place": ["cellar"]}


@pytest.mark.slow
async def test_erased_entities_leave_every_file_while_others_are_written_and_a_restore_revives_none(own):
    container = "o.p.d.s.tank.group"
    async with Graph.of(own) as graph:
        await graph.publish(event(PUMP, owner=f"first {MARKER}"), event(TANK, feeds=PUMP), subject=NOTES)
        await graph.publish(event(PUMP, owner=MARKER, feeds=TANK), event(VALVE, owner=MARKER))
        await graph.publish(
            *(json.dumps({"id": each, "triples": MARKER * (each == PUMP)}).encode() for each in (PUMP, TANK))
        )
        await graph("merge", id=container, triples=triples(owner=MARKER))
        await graph("delete", id=VALVE)
        assert any("KV_ENTITY_STATES" in path for path in files_holding(own.data, MARKER))

        async def write_others():
            for n in itertools.count():
                await graph.js.publish(SENSORS, event(f"o.p.d.s.meter.{n % 5}", reading=n))
                await asyncio.sleep(0.005)

        writing = asyncio.create_task(write_others())
        ids = [PUMP, VALVE, container, "o.p.d.s.never.1"]
        try:
            assert await graph("erase", ids=ids, wait=True) == {"count": 3}
            assert values_of(await graph.in_bucket(TANK)) == {"feeds": [PUMP]}
        finally:
            writing.cancel()
        assert files_holding(own.data, MARKER) == []
        assert [each["id"] for each in (await graph("failures"))["failures"]] == [TANK]
        assert await text_of(graph.client, "things") == f"{TANK}\nfeeds: {PUMP}"
        assert await graph("erase", ids=ids) == {"count": 0}
        await graph.client.until_idle()
        before = await graph("list", include_containers=True)
        assert {container} == set(ids) & {each["id"] for each in before["entities"]}
    own.stop()
    lose_all_but_the_archive(own)
    own.start()
    async with Graph.of(own) as graph:
        assert await graph("list", include_containers=True) == before
        await graph.publish(event(PUMP, place="shed"), subject=NOTES)
        assert values_of(await eventually(lambda: graph.in_bucket(PUMP))) == {"place": ["shed"]}
        assert f"{PUMP}\nplace: shed" in await text_of(graph.client, "things")
    assert files_holding(own.data, MARKER) == []


async def test_an_erasure_that_is_sent_again_spares_what_was_written_since(own):
    async with Graph.of(own) as graph:
        for _ in range(2):
            await graph("merge", id=PUMP, triples=triples(place="shed"))
            assert await graph("erase", id=PUMP, request_id="once") == {"count": 1}
        assert await graph.state(PUMP)
        assert (await graph.refusal("erase")).code == (await graph.refusal("erase", ids=["pump"])).code == "invalid"


@pytest.mark.parametrize("late", ["event", "text"])
def test_what_was_on_its_way_before_an_erasure_is_dropped_and_cleared_from_the_log(tmp_path, late):
    _, facts = read_event(event(PUMP, owner=MARKER), None, hierarchy=False)
    with contextlib.closing(Database(tmp_path, TABLES)) as database:

        def apply(seq, command):
            apply_entries(database, [(Position(1, seq, START + seq * 10**9), log_entry([command], "inbox")[1])])

        apply(1, Arrive(Stamp(START, 1, 1), PUMP, facts, False, "things"))
        with database.read() as txn:
            [put] = texts_due(txn, TextsDue()).writes
        apply(2, EraseEntities([PUMP]))
        text = Persist(Stamp(START + 3 * 10**9, 1, 0), put, "00" * 32, {}, {})
        apply(3, text if late == "text" else Arrive(Stamp(START + 1, 2, 1), PUMP, facts, False, "things"))
        with database.read() as txn:
            assert not any(MARKER.encode() in row for table in TABLES for _, row in table.cursor(txn))
            assert clearing.job(txn).asked == 2
