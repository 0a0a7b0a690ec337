"""A cluster under steady writes and reads loses nothing through seeded faults. FAULT_SEED picks other ones."""

import copy
import os
from dataclasses import replace

import pytest
import uvloop

from tests.support.faults import Trial, freeze, kill, partition, restart, wipe
from tests.support.histories import Read, violations

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1800)]

PLAN = {
    (kill, "leader"): 3,
    (freeze, "leader"): 2,
    (partition, "leader"): 2,
    (kill, "store"): 6,
    (freeze, "store"): 6,
    (wipe, "store"): 3,
    (kill, "front"): 5,
    (freeze, "front"): 5,
    (kill, "back"): 5,
    (freeze, "back"): 5,
    (kill, "plugin"): 3,
    (freeze, "plugin"): 4,
    (restart, "all"): 1,
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    trial = Trial(tmp_path_factory.mktemp("faults"), int(os.environ.get("FAULT_SEED", "1")))
    return trial, *uvloop.run(trial.run(PLAN))


def test_fifty_faults_break_no_promise(recorded):
    trial, history, remains = recorded
    assert violations(history, remains) == {}
    assert sum(map(len, trial.pauses.values())) >= 50
    assert min(map(len, (history.writes, history.reads, history.facts, history.sightings))) > 100
    assert any("snapshot_installed" in store.log for store in trial.cluster.named("store"))
    for member in trial.cluster.members.values():
        assert "_crashed" not in member.log, member.name


def keyed(history):
    """Two acknowledged writes that follow each other on one key."""
    return [write for write in history.writes if write.key == "key-0"][5:7]


def lose_a_write(history, remains):
    content = next(write.content for write in history.writes if write.sr_id and not write.key)
    remains.versions = [version for version in remains.versions if version[2] != content]


def lose_a_publish(history, remains):
    content = next(write.content for write in history.writes if write.acknowledged and not write.sr_id)
    remains.versions = [version for version in remains.versions if version[2] != content]


def lose_a_fact(history, remains):
    entity, predicate = history.facts[0]
    for state in (remains.entities[entity], remains.bucket[entity]):
        state["triples"] = [each for each in state["triples"] if each["predicate"] != predicate]


def double_a_write(_history, remains):
    remains.versions.append(("sr_" + "0" * 32, 0, remains.versions[0][2]))


def invent_a_write(_history, remains):
    remains.versions.append(("sr_" + "0" * 32, 0, "Nobody wrote this."))


def swap_two_versions(history, _remains):
    earlier, later = keyed(history)
    earlier.version, later.version = later.version, earlier.version


def read_an_old_version(history, _remains):
    earlier, later = keyed(history)
    history.reads.append(Read(later.sr_id, later.acknowledged + 0.001, earlier.version, earlier.content))


def miss_a_new_record(history, _remains):
    write = next(write for write in history.writes if write.sr_id)
    history.reads.append(Read(write.sr_id, write.acknowledged + 0.001, None, None))


def read_other_text(history, _remains):
    history.reads[-1] = replace(history.reads[-1], content="Something else.")


def change_one_store(_history, remains):
    remains.stores["store-2"]["changes"] = "another digest"


def drop_an_event(_history, remains):
    del remains.feed[7]


def repeat_an_event(_history, remains):
    remains.feed.append((len(remains.feed) + 1, remains.feed[-1][1]))


def archive_a_change_twice(_history, remains):
    remains.archived.insert(3, remains.archived[3])


def leave_the_bucket_behind(_history, remains):
    next(iter(remains.bucket.values()))["version"] -= 1


def roll_the_bucket_back(history, _remains):
    entity, seq, version = max(history.sightings)
    history.sightings.append((entity, seq + 1, version - 1))


PLANTED = {
    lose_a_write: "lost",
    lose_a_publish: "lost",
    lose_a_fact: "lost",
    double_a_write: "doubled",
    invent_a_write: "invented",
    swap_two_versions: "reordered",
    read_an_old_version: "stale",
    miss_a_new_record: "stale",
    read_other_text: "misread",
    change_one_store: "diverged",
    drop_an_event: "feed",
    repeat_an_event: "feed",
    archive_a_change_twice: "archive",
    leave_the_bucket_behind: "bucket",
    roll_the_bucket_back: "bucket",
}


@pytest.mark.parametrize("plant", PLANTED)
def test_the_checker_finds_a_planted_fault(recorded, plant):
    history, remains = copy.deepcopy(recorded[1:])
    plant(history, remains)
    assert PLANTED[plant] in violations(history, remains)
