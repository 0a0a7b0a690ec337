"""The store's rules, on a real database and without a broker, so that a test decides the order of delivery."""

import contextlib
import json
import tempfile
from pathlib import Path

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from millpond.errors import MillpondError
from millpond.wire.audit import Event
from millpond_services.graph.facts import read_event
from millpond_services.graph.merging import state_of
from millpond_services.store.database import Database, Txn
from millpond_services.store.schema import COMMANDS, TABLES
from millpond_services.store.tables import counters, entities, entity_archive, entity_edges
from millpond_services.store.tables.archived import LinesAfter, lines_after
from millpond_services.store.tables.entity_writes import Arrange, Arrive, ChangeEntity
from millpond_services.writes import Stamp
from tests.support.entities import event, values_of

IDS = ["o.p.d.s.t.a", "o.p.d.s.t.b", "o.p.d.z.u.c"]
OBJECTS = st.sampled_from([1, 2, "x", *IDS])
VALUES = st.dictionaries(st.sampled_from("pqr"), st.lists(OBJECTS, min_size=1, max_size=3), max_size=3)
EVENTS = st.lists(st.tuples(st.sampled_from(IDS), VALUES, st.sampled_from([1, 2])), min_size=1, max_size=12)


@contextlib.contextmanager
def new_store():
    """One transaction that is never committed, which spares each example a sync."""
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Database(Path(folder), TABLES)) as database:
        txn = Txn(database, write=True)
        try:
            yield txn
        finally:
            txn.end()


def arrival(second, entity, values, stream=1):
    _, facts = read_event(event(entity, **values), f"type{stream}", hierarchy=True)
    return Arrive(Stamp(second * 10**9, second, stream), entity, facts, True)


def apply(txn, *commands):
    for command in commands:
        COMMANDS[type(command)](txn, command)


def request(txn, second, verb, entity, **values):
    txn.now = second * 10**6
    facts = read_event(event(entity, **values), None, hierarchy=True)[1]
    if verb == "remove_triples":
        facts = {name: [json.dumps(each) for each in objects] for name, objects in values.items()}
    with contextlib.suppress(MillpondError):
        apply(txn, ChangeEntity(verb, entity, facts, True))


def states(txn):
    rows = ((key.decode(), row) for key, row in entities.ENTITIES.scan(txn) if row.live)
    return {entity: json.loads(bytes(state_of(entity, row))) for entity, row in rows}


def substance(txn):
    """All but `version` and `updated_at`, which count and date the changes that one order of delivery saw."""
    tables = (entity_edges.OUTGOING, entity_edges.INCOMING, entities.MEMBERS, entities.CONTAINERS)
    return (
        {entity: state | {"version": 0, "updated_at": 0} for entity, state in states(txn).items()},
        [list(table.scan(txn)) for table in tables],
        [counters.count(txn, "triples"), entities.live_count(txn), entities.group_size(txn, "type", "o.p.d.s.t")],
    )


@settings(max_examples=150)
@given(EVENTS, st.data())
def test_shuffled_and_repeated_delivery_gives_the_states_of_ordered_delivery(events, data):
    ordered = [arrival(second, *each) for second, each in enumerate(events, 1)]
    shuffled = data.draw(st.permutations(ordered + data.draw(st.lists(st.sampled_from(ordered), max_size=12))))
    model = {}
    for entity, values, _ in events:
        model.setdefault(entity, {}).update({name: set(objects) for name, objects in values.items()})
    with new_store() as first, new_store() as second:
        apply(first, *ordered)
        apply(second, *shuffled)
        assert substance(second) == substance(first)
        once = states(second)
        assert {e: {name: set(each) for name, each in values_of(once[e]).items()} for e in model} == model
        apply(second, *shuffled)
        assert states(second) == once


STEPS = st.tuples(
    st.sampled_from(["arrive", "arrive", "merge", "add_triples", "remove_triples"]), VALUES, st.booleans()
)


@given(st.lists(STEPS, max_size=8))
def test_an_event_that_requests_overtake_ends_as_if_it_had_come_on_time(steps):
    with new_store() as on_time, new_store() as delayed:
        held = []
        for txn in (on_time, delayed):
            request(txn, 1, "create", IDS[0])
            for second, (verb, values, late) in enumerate(steps, 2):
                if verb != "arrive":
                    request(txn, second, verb, IDS[0], **values)
                elif late and txn is delayed:
                    held.append(arrival(second, IDS[0], values))
                else:
                    apply(txn, arrival(second, IDS[0], values))
        apply(delayed, *reversed(held))
        assert substance(delayed) == substance(on_time)


def test_a_late_event_does_not_revive_a_deleted_entity_and_a_later_one_does():
    with new_store() as txn:
        apply(txn, arrival(1, IDS[0], {"p": [1]}))
        request(txn, 3, "delete", IDS[0])
        apply(txn, arrival(2, IDS[0], {"q": [1]}))
        assert IDS[0] not in states(txn)
        apply(txn, arrival(4, IDS[0], {"r": [1]}), arrival(2, IDS[0], {"q": [1]}))
        assert (values_of(states(txn)[IDS[0]]), states(txn)[IDS[0]]["version"]) == ({"r": [1]}, 3)


@settings(max_examples=30)
@given(EVENTS, st.sampled_from(IDS))
def test_the_archive_brings_back_states_versions_and_order(events, deleted):
    arrivals = [arrival(second, *each) for second, each in enumerate(events, 1)]
    with new_store() as original, new_store() as restored:
        apply(original, *arrivals)
        request(original, 99, "delete", deleted)
        for text in lines_after(original, LinesAfter(0)).text.splitlines():
            line = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
            change = msgspec.json.decode(line["event"], type=Event)
            entity_archive.PART.archived["entity"].restore(restored, change, line["body"])
        assert (states(restored), substance(restored)) == (states(original), substance(original))
        assert list(entities.LATEST.scan(restored)) == list(entities.LATEST.scan(original))


def test_entities_follow_the_hierarchy_being_switched():
    with new_store() as txn:
        apply(txn, arrival(1, IDS[0], {"p": [1]}))
        placed = substance(txn)
        apply(txn, Arrange(False, ""))
        assert [state["triples"] for state in states(txn).values()] == [[{"predicate": "p", "object": 1}]]
        apply(txn, Arrange(True, ""))
        assert substance(txn) == placed
