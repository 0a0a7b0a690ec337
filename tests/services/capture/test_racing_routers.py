"""One router cuts down a stored quote while another writes that mail's next version, step by step."""

import contextlib
import itertools
from compression import zstd
from hashlib import sha256

import pytest

from millpond.errors import MillpondError
from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.quotes import QUOTED
from millpond_services.capture.repeats import drop_repeats
from millpond_services.store.database import Database
from millpond_services.store.schema import COMMANDS, QUESTIONS, TABLES
from millpond_services.store.tables import records
from millpond_services.store.tables.capture_intake import KeepCapture
from millpond_services.store.tables.capture_work import CaptureJobs, FinishCapture, capture_jobs
from millpond_services.store.tables.captures import Payload, record_key, source_id_of
from millpond_services.store.tables.versions import Persist
from millpond_services.writes import Put, Stamp, content_of, keyed_id

ORIGINAL = "Shall we drain the heron pond on Thursday?"
NEWER = "The sluice gate has rusted shut."


class Steps:
    def __init__(self, txn):
        self.txn, self.stamps = txn, (Stamp(n, n, 0) for n in itertools.count(1))

    async def ask(self, question, _yields):
        return QUESTIONS[type(question)](self.txn, question)

    def apply(self, command):
        return COMMANDS[type(command)](self.txn, command)

    def write(self, write, stamp=None):
        content_hash = sha256(content_of(write).encode()).hexdigest()
        return self.apply(Persist(stamp or next(self.stamps), write, content_hash, {}, {}))

    def capture(self, uri, text):
        source_id, data = source_id_of("lane", "email", uri), text.encode()
        payload = Payload("email", uri, b"{}", sha256(data).digest(), len(data))
        self.apply(KeepCapture("lane", source_id, payload, False, zstd.compress(data)))
        return capture_jobs(self.txn, CaptureJobs([source_id]))[0]

    def route_quote(self, job, text, stamp=None):
        fields = {"thread": "t", "source_type": "email", "source_id": job.source_id, "fence": job.fence}
        self.write(Put("lane", text, [QUOTED], record_key(job.source_id, 0), **fields), stamp)
        self.apply(FinishCapture(job.fence, 1))

    async def cuts_for_the_original(self):
        return await drop_repeats(self, [(self.capture("first", ORIGINAL), [NewRecord(content=ORIGINAL, thread="t")])])

    def cut(self, cuts):
        for write in cuts:
            with contextlib.suppress(MillpondError):
                self.write(write)

    def shown(self, job):
        place, record = records.lookup(self.txn, keyed_id("lane", record_key(job.source_id, 0)))
        return None if record.deleted else records.content_of(self.txn, place, record)


@pytest.fixture(params=[ORIGINAL, f"{ORIGINAL}\nAnd who pays for it?"], ids=["hidden", "edited"])
def steps(request, tmp_path):
    """With a reply stored, whose quote the original would hide or edit."""
    with contextlib.closing(Database(tmp_path, TABLES)) as database, database.write() as txn:
        made = Steps(txn)
        made.reply = made.capture("reply", "1")
        made.route_quote(made.reply, request.param)
        yield made


async def test_without_a_race_the_quote_is_cut(steps):
    steps.cut(await steps.cuts_for_the_original())
    assert steps.shown(steps.reply) in (None, "And who pays for it?")


@pytest.mark.parametrize(
    "order", ["read capture write cut", "capture read write cut", "read capture cut write", "capture read cut write"]
)
async def test_a_cut_leaves_the_newer_quote_alone(steps, order):
    for step in order.split():
        if step == "read":
            cuts = await steps.cuts_for_the_original()
        elif step == "capture":
            # The write enters intake at once, and a cut on the express track can still overtake it.
            job, stamp = steps.capture("reply", "2"), next(steps.stamps)
        elif step == "write":
            steps.route_quote(job, NEWER, stamp)
        else:
            steps.cut(cuts)
    assert steps.shown(job) == NEWER
