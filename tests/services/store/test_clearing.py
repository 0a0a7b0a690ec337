"""What reopens the job of clearing an erasure, and which parked events it takes."""

import asyncio
import contextlib
import json
from itertools import count

import pytest

from millpond.bus.commit import log_entry
from millpond.bus.parking import Parked
from millpond_services.store.parked_clearing import without_erased
from millpond_services.store.store import Store
from millpond_services.store.tables import clearing, columns
from millpond_services.store.tables.erasures import ForgetTraces
from millpond_services.store.tables.position import Position
from millpond_services.store.tables.progress import Mark, Ticket
from millpond_services.store.tables.tags import Tag, Tagging
from millpond_services.store.tables.versions import Persist
from millpond_services.writes import Erase, Put, Stamp, keyed_id

SR_ID = keyed_id("home", "k")
TICKET = Ticket(SR_ID, 1, "plugin_wordnet", "1")


def persist(order, write):
    return Persist(Stamp(order * 1000, order, 0), write, "ab" * 32, {}, {"plugin_wordnet": "1"})


@pytest.fixture
def after_erasure(tmp_path):
    """Applies commands to a store whose one erasure has been cleared, and returns the store."""
    entries = count(1)

    def apply(*commands):
        asyncio.run(store.apply([(Position(1, seq := next(entries), seq * 1000), log_entry(commands)[1])]))
        return store

    with contextlib.closing(Store(tmp_path)) as store:
        apply(persist(1, Put("home", "text", key="k", thread="talk")), persist(5, Erase([SR_ID])))
        apply(ForgetTraces(), clearing.Cleared(1))
        yield apply


@pytest.mark.parametrize(
    ("command", "reopens"),
    [
        (Tag(TICKET, Tagging(["text"], [], [], [])), True),
        (persist(2, Put("home", "text", key="k")), True),
        (Mark(TICKET, "done"), False),
        (persist(6, Put("home", "a new life", key="k")), False),
    ],
)
def test_only_erased_text_that_reaches_the_log_late_reopens_the_job(after_erasure, command, reopens):
    with after_erasure(command).database.read() as txn:
        assert clearing.job(txn).running == reopens


def test_a_thread_goes_with_its_last_record(after_erasure):
    with after_erasure().database.read() as txn:
        assert list(columns.THREADS.scan(txn)) == []


@pytest.mark.parametrize(
    ("body", "stays"),
    [
        (json.dumps({"lane": "home", "key": "k", "content": 1}), False),
        (json.dumps({"lane": "home", "key": "other", "content": 1}), True),
        (json.dumps({"lane": ["gone"], "key": {}}), True),
        ('{"lane": "gon\\u0065", "content": "cut sho', False),
        ("[" * 100_000, True),
        ("", True),
    ],
    ids=range(6),
)
def test_a_parked_body_goes_only_if_it_names_something_erased(body, stays):
    parked = Parked("validate", "refused", "millpond.ingest", body.encode(), 0)
    assert without_erased(parked, {SR_ID, clearing.lane_subject("gone")}, "millpond") == (
        parked.body if stays else None
    )
