from hypothesis import given, settings
from hypothesis import strategies as st

from millpond_services.store.applier import apply_entries
from millpond_services.store.tables import records
from millpond_services.writes import Erase, Import, Put, SetDeleted, Stamp, keyed_id
from tests.support.applying import START, BareStore

NAMES = "ABCDE"
IDS = {name: keyed_id("lane", name) for name in NAMES}
steps = st.tuples(
    st.sampled_from(["put", "put", "delete", "undelete", "erase"]),
    st.sampled_from(NAMES),
    st.sets(st.sampled_from(NAMES)),
)


def followed_by_a_live_one(name, later, live):
    return any(other in live or followed_by_a_live_one(other, later, live) for other in later[name])


@settings(max_examples=25)
@given(st.lists(steps, min_size=8, max_size=25))
def test_a_record_is_replaced_just_while_a_live_one_follows_it_however_entries_are_grouped(steps):
    later, live = {}, set()
    with BareStore() as store, BareStore() as at_once:
        for seq, (verb, name, others) in enumerate(steps, 1):
            if verb == "put":
                earlier = sorted(other for other in others if other in later and other < name)
                write = Put("lane", f"text {seq}", key=name, supersedes=[IDS[other] for other in earlier])
                later.setdefault(name, set())
                live.add(name)
                for other in earlier:
                    later[other].add(name)
            elif verb == "erase":
                write, after = Erase([IDS[name]]), later.pop(name, set())
                later = {other: each - {name} | after if name in each else each for other, each in later.items()}
                live.discard(name)
            else:
                write = SetDeleted(verb == "delete", [IDS[name]])
                live = live - {name} if verb == "delete" else live | ({name} & later.keys())
            store.persist((Stamp(START + seq * 1000, seq, 0), write))
            with store.database.read() as txn:
                replaced = {each for each in live if records.lookup(txn, IDS[each])[1].successor}
            assert replaced == {each for each in live if followed_by_a_live_one(each, later, live)}
        apply_entries(at_once.database, store.log)
        assert at_once.rows() == store.rows()


def test_a_successor_that_a_peer_names_before_sending_it_counts_once_it_arrives():
    at = START // 1000
    writes = [
        Put("lane", "old", key="A"),
        Import("lane", IDS["A"], "sr_superseded", at + 10, successor=IDS["B"]),
        Import("lane", IDS["B"], "sr_updated", at + 20, put=Put("lane", "new", key="B"), ingested_at=at, version=1),
    ]
    with BareStore() as store, BareStore() as at_once:
        for seq, write in enumerate(writes, 1):
            store.persist((Stamp(START + seq * 1000, seq, 0), write))
        apply_entries(at_once.database, store.log)
        assert at_once.rows() == store.rows()
        with store.database.read() as txn:
            assert records.lookup(txn, IDS["A"])[1].successor == IDS["B"]
