"""What a slow router can and cannot do, step by step against the store's own commands."""

import contextlib
from compression import zstd

import pytest

from millpond.errors import MillpondError
from millpond_services.store.database import Database
from millpond_services.store.schema import COMMANDS, TABLES
from millpond_services.store.tables.capture_intake import DeleteCapture, KeepCapture
from millpond_services.store.tables.capture_work import CaptureJobs, FinishCapture, capture_jobs
from millpond_services.store.tables.captures import Payload, source_id_of
from millpond_services.store.tables.versions import Persist
from millpond_services.writes import Erase, Put, SetDeleted, Stamp

SOURCE = source_id_of("lane", "note", "a.md")


def keep(text):
    return KeepCapture("lane", SOURCE, Payload("note", "a.md", b"{}", text * 32, 1), False, zstd.compress(text))


def persist(write):
    return Persist(Stamp(1, 1, 0), write, "00" * 32, {}, {})


@pytest.mark.parametrize("meanwhile", [keep(b"2"), DeleteCapture("lane", SOURCE), persist(Erase(lane="lane"))])
def test_writes_from_an_overtaken_payload_are_refused(tmp_path, meanwhile):
    with contextlib.closing(Database(tmp_path, TABLES)) as database, database.write() as txn:

        def apply(command):
            return COMMANDS[type(command)](txn, command)

        apply(keep(b"1"))
        [job] = capture_jobs(txn, CaptureJobs([SOURCE]))
        late = [Put("lane", "1", key="k", fence=job.fence), SetDeleted(True, ["sr_" + "0" * 32], fence=job.fence)]
        assert apply(persist(late[0])).written.status == "created"
        apply(meanwhile)
        for write in late:
            with pytest.raises(MillpondError, match="has changed"):
                apply(persist(write))
        assert apply(FinishCapture(job.fence, 1)) is False
