"""Three stores with unequal clocks write, and pass pages of changes along a chain in any order."""

import random

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from millpond.wire.peers import AskCopies, Copy
from millpond_services.peers.copies import copies_after, write_for
from millpond_services.store.tables import changes, counters, lanes, records
from millpond_services.writes import Edit, Erase, Put, SetDeleted, Stamp, keyed_id
from tests.support.applying import START, BareStore

LINKS = [(0, 1), (1, 0), (1, 2), (2, 1)]
keys, texts = st.sampled_from("kl"), st.sampled_from(["heron", "otter", "newt"])
ids = keys.map(lambda key: keyed_id("lane", key))
writes = st.one_of(
    st.builds(lambda text, key: Put("lane", text, key=key), texts, keys | st.none()),
    st.builds(lambda key: Put("lane", "successor", key=key, supersedes=[keyed_id("lane", "k")]), st.sampled_from("lm")),
    st.builds(lambda sr_id, text: Edit("lane", sr_id, text), ids, texts),
    st.builds(lambda sr_id, text: Edit("lane", sr_id, add=[f"seen:{text}"]), ids, texts),
    st.builds(lambda sr_id, deleted: SetDeleted(deleted, [sr_id]), ids, st.booleans()),
)
steps = st.tuples(st.integers(0, 2), writes) | st.sampled_from(LINKS)


class Chain:
    def __init__(self, stores, skews, seed):
        self.stores, self.skews, self.random = stores, skews, random.Random(seed)
        self.turn, self.cursors = 0, {}

    def stamp(self, engine):
        self.turn += 1
        return Stamp(START + (self.turn + self.skews[engine]) * 1000, self.turn, engine)

    def step(self, engine, what):
        if isinstance(what, int):
            return self.pass_on(engine, what)
        return self.stores[engine].persist((self.stamp(engine), what))

    def pass_on(self, sender, receiver):
        via = str(sender + receiver)
        with self.stores[sender].database.read() as txn:
            page = copies_after(txn, ["lane"], AskCopies(cursor=self.cursors.get((sender, receiver)), via=via))
        self.cursors[sender, receiver] = page.cursor
        due = [write_for(msgspec.json.decode(raw, type=Copy), via, START) for raw in page.copies]
        self.random.shuffle(due)
        due.sort(key=lambda write: write.event_type != "sr_erased")
        for _ in range(2 if due else 0):
            results = self.stores[receiver].persist(*((self.stamp(receiver), write) for write in due))
            assert {result.problem.code for result in results if result.problem} <= {"not_found"}
        return len(due)

    def settle(self):
        assert any(not sum(self.pass_on(*link) for link in LINKS) for _ in range(8)), "changes go round for ever"


def state(store):
    with store.database.read() as txn:
        held = {}
        for place, record in records.RECORDS.scan(txn):
            every = records.history(txn, place)
            assert [each.version for each in every] == list(range(len(every)))
            assert record.rank == max(each.rank for each in every)
            versions = sorted((each.rank, records.content_of(txn, place, each)) for each in every)
            held[record.sr_id] = (record.deleted, record.superseded_by, record.ingested_at, versions)
        live = sum(not deleted for deleted, *_ in held.values())
        assert lanes.live_records(txn) == counters.count(txn, "standing", "pending") == live
    return held


@settings(max_examples=80)
@given(st.lists(steps, min_size=10, max_size=40), st.tuples(*[st.integers(0, 6)] * 3), st.integers())
def test_a_chain_converges_and_loses_no_version(script, skews, seed):
    with BareStore() as a, BareStore() as b, BareStore() as c:
        chain = Chain([a, b, c], skews, seed)
        for step in script:
            chain.step(*step)
        before = [state(store) for store in chain.stores]
        chain.settle()
        final = state(a)
        assert state(b) == state(c) == final
        for sr_id, (*_, versions) in (item for each in before for item in each.items()):
            assert all(version in final[sr_id][-1] for version in versions)


@settings(max_examples=30)
@given(st.lists(steps, max_size=20), st.integers(0, 2), st.lists(st.sampled_from(LINKS), max_size=4), st.integers())
def test_an_erasure_beats_edits_made_elsewhere_and_the_key_can_be_used_again(script, eraser, passes, seed):
    sr_id = keyed_id("lane", "k")
    with BareStore() as a, BareStore() as b, BareStore() as c:
        chain = Chain([a, b, c], (0, 0, 0), seed)
        chain.step(eraser, Put("lane", "secret", key="k"))
        chain.settle()
        unaware = (eraser + 1) % 3
        for step in [*script, (eraser, Erase([sr_id])), (unaware, Put("lane", "secret too", key="k")), *passes]:
            chain.step(*step)
        chain.step(eraser, Put("lane", "afresh", key="k"))
        chain.settle()
        for store in chain.stores:
            assert [text for _, text in state(store)[sr_id][-1]] == ["afresh"]
            with store.database.read() as txn:
                assert sum(change.event_type == "sr_erased" for _, change in changes.changes_after(txn, 0)) == 1
