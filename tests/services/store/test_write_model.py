"""The write operations against a plain model, delivered late, twice and out of order."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from millpond.words import terms
from millpond_services.query.views import Views
from millpond_services.store.applier import apply_entries
from millpond_services.store.tables import changes, counters, lanes, postings, records
from millpond_services.writes import Edit, Erase, Put, SetDeleted, Stamp, keyed_id, stamped_id
from tests.support.applying import START, BareStore

LANES, KEYS, TEXTS = ["a", "b"], ["k", "l"], ["heron", "otter", "newt"]
lane_names, texts = st.sampled_from(LANES), st.sampled_from(TEXTS)
properties = st.lists(st.sampled_from(["x:1", "x:2", "y:1"]), max_size=2, unique=True)


def stamp_of(turn):
    return Stamp(START + turn * 10**6, turn, 0)


@dataclass
class Kept:
    lane: str
    made: int
    last: int = 0
    deleted: bool = False
    versions: list = field(default_factory=list)


class Model:
    """Writes are numbered by turn. One that comes after a later write to its record does nothing."""

    def __init__(self):
        self.records = {}
        self.erased = {}
        self.lane_marks = {}

    def apply(self, turn, write):
        if isinstance(write, Put):
            self.put(turn, write)
        elif isinstance(write, Edit):
            self.edit(turn, write)
        else:
            named = [each for each, kept in self.records.items() if each in write.sr_ids or kept.lane == write.lane]
            return self.erase(turn, write, named) if isinstance(write, Erase) else self.mark(turn, write, named)
        return 0

    def put(self, turn, put):
        sr_id = keyed_id(put.lane, put.key) if put.key else stamped_id(stamp_of(turn))
        if turn < max(self.erased.get(sr_id, 0), self.erased.get(put.lane, 0)):
            return
        kept = self.records.setdefault(sr_id, Kept(put.lane, turn))
        if turn > kept.last and self.revise(kept, turn, put.content, set(put.properties)):
            marked, deleted = self.lane_marks.get(put.lane, (0, False))
            if marked > turn:
                kept.last, kept.deleted = marked, deleted

    def edit(self, turn, edit):
        kept = self.records.get(edit.sr_id)
        if kept and turn > kept.last and not kept.deleted and edit.expected_version in (None, len(kept.versions) - 1):
            content, old = kept.versions[-1]
            stays = {each for each in old if each[0] not in [new[0] for new in edit.replace]} - set(edit.remove)
            self.revise(kept, turn, edit.content or content, stays | {*edit.replace, *edit.add})

    def revise(self, kept, turn, *version):
        if is_new := kept.deleted or kept.versions[-1:] != [version]:
            kept.versions.append(version)
        kept.last, kept.deleted = turn, False
        return is_new

    def mark(self, turn, write, named):
        self.lane_marks[write.lane] = max((turn, write.deleted), self.lane_marks.get(write.lane, (0, False)))
        due = [self.records[each] for each in named if turn > self.records[each].last]
        count = sum(kept.deleted != write.deleted for kept in due)
        for kept in due:
            kept.last, kept.deleted = turn, write.deleted
        return count

    def erase(self, turn, write, named):
        for name in write.sr_ids or [write.lane]:
            self.erased[name] = max(turn, self.erased.get(name, 0))
        return len([self.records.pop(each) for each in named if self.records[each].made < turn])


class Writes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.store, self.model = BareStore(), Model()
        self.sent = []
        self.lane_of = {keyed_id(lane, key): lane for lane in LANES for key in KEYS}
        self.cuts = set()

    def send(self, write, held_back):
        self.sent.append((len(self.sent) + 1, write))
        if not held_back:
            self.deliver(self.sent[-1:])

    def deliver(self, batch):
        results = self.store.persist(*((stamp_of(turn), write) for turn, write in batch))
        for (turn, write), result in zip(batch, results, strict=True):
            assert result.problem is None or (isinstance(write, Edit) and result.problem.code != "invalid")
            assert (result.value.count if result.value else 0) == self.model.apply(turn, write)

    def some_id(self, data):
        return data.draw(st.sampled_from([*self.model.records, *self.lane_of]))

    @initialize(cuts=st.sets(st.integers(1, 40)))
    def choose_the_transactions_of_the_replay(self, cuts):
        self.cuts = cuts

    @rule(lane=lane_names, key=st.sampled_from([*KEYS, None]), text=texts, given=properties, held_back=st.booleans())
    def put(self, lane, key, text, given, held_back):
        if key is None:
            self.lane_of[stamped_id(stamp_of(len(self.sent) + 1))] = lane
        self.send(Put(lane, text, given, key), held_back)

    @rule(
        data=st.data(),
        text=st.none() | texts,
        lists=st.tuples(properties, properties, properties),
        expected=st.none() | st.integers(0, 1),
        held_back=st.booleans(),
    )
    def edit(self, data, text, lists, expected, held_back):
        sr_id = self.some_id(data)
        self.send(Edit(self.lane_of[sr_id], sr_id, text, *lists, expected), held_back)

    @rule(data=st.data(), lane=st.none() | lane_names, deleted=st.booleans(), held_back=st.booleans())
    def delete_or_undelete(self, data, lane, deleted, held_back):
        self.send(SetDeleted(deleted, [] if lane else [self.some_id(data)], lane), held_back)

    @rule(data=st.data(), lane=st.none() | lane_names, held_back=st.booleans())
    def erase(self, data, lane, held_back):
        self.send(Erase([] if lane else [self.some_id(data)], lane), held_back)

    @precondition(lambda self: self.sent)
    @rule(data=st.data())
    def deliver_late_or_again(self, data):
        self.deliver(data.draw(st.lists(st.sampled_from(self.sent), min_size=1, max_size=5)))

    @precondition(lambda self: self.store.log)
    @rule(data=st.data())
    def repeat_a_log_entry(self, data):
        self.store.append(self.store.log[data.draw(st.integers(0, len(self.store.log) - 1))][1])

    @invariant()
    def records_are_the_models(self):
        with self.store.database.read() as txn:
            held = {}
            for place, record in records.RECORDS.scan(txn):
                every = records.history(txn, place)
                assert [each.version for each in every] == list(range(len(every)))
                assert all(old.updated_at < new.updated_at for old, new in pairwise(every))
                versions = [(records.content_of(txn, place, each), set(each.properties)) for each in every]
                held[record.sr_id] = (record.lane, record.deleted, versions)
            contents = sorted(text for _, text in records.CONTENTS.scan(txn))
        kept = self.model.records
        assert held == {sr_id: (each.lane, each.deleted, each.versions) for sr_id, each in kept.items()}
        assert contents == sorted(text for each in kept.values() for text in {text for text, _ in each.versions})

    @invariant()
    def counts_words_and_changes_follow_the_records(self):
        live = {
            (each.lane, each.versions[-1][0], sr_id) for sr_id, each in self.model.records.items() if not each.deleted
        }
        with self.store.database.read() as txn:
            assert lanes.live_records(txn) == counters.count(txn, "standing", "pending") == len(live)
            assert [seq for seq, _ in changes.changes_after(txn, 0)] == list(range(1, changes.last_change(txn) + 1))
            found = set()
            for view in filter(None, (Views().of(txn, lane) for lane in LANES)):
                assert lanes.live_records(txn, view.number) == view.live_count
                for text in TEXTS:
                    (packed,) = postings.read(txn, view.number, terms(text)[:1], postings.WORD)
                    docs = [doc for doc in np.frombuffer(packed, postings.POSTING)["doc"].tolist() if view.live[doc]]
                    found |= {(view.name, text, records.RECORDS.require(txn, view.place(doc)).sr_id) for doc in docs}
        assert found == live

    def teardown(self):
        """Replaying the log, cut into other transactions, gives the same bytes."""
        with self.store, BareStore() as replica:
            log = self.store.log
            for start, end in pairwise(sorted({0, len(log), *(cut for cut in self.cuts if cut < len(log))})):
                apply_entries(replica.database, log[start:end])
            assert replica.rows() == self.store.rows()


TestWrites = Writes.TestCase
TestWrites.settings = settings(max_examples=60, stateful_step_count=40)
