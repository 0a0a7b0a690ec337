"""`e_peer`. `changes` and `apply` are what engines say to each other; the rest is passed to the `peers` service."""

from collections import Counter
from functools import partial
from hashlib import sha256

import msgspec

from millpond import times
from millpond.errors import MillpondError, TryAgain, as_error, invalid
from millpond.wire.common import Request
from millpond.wire.peers import AddPeer, Applied, ApplyCopies, AskCopies, Copies, Peers, RemovePeer, SyncPeers
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.peers.copies import copies_after, mark_of, read_mark, write_for
from millpond_services.store.tables import changes, imports, records
from millpond_services.writes import Import

_MANAGE_SECONDS = 100


def _lanes(call: Call) -> list[str]:
    if call.named is None:
        raise invalid("`lanes` is required; name those to exchange")
    return call.named


async def list_changes(call: Call, request: AskCopies) -> Copies:
    with call.read() as txn:
        return copies_after(txn, _lanes(call), request)


def _writes(call: Call, request: ApplyCopies) -> list[Import]:
    lanes, now, writes = set(_lanes(call)), times.now(), []
    for index, copy in enumerate(request.copies):
        try:
            if copy.lane not in lanes:
                raise MillpondError("forbidden", "`lane` is not among the `lanes` that are exchanged")
            writes.append(write_for(copy, request.via, now))
        except MillpondError as error:
            raise MillpondError(error.code, f"copies[{index}] ({copy.sr_id}): {error.message}") from None
    return writes


async def _merge(call: Call, writes: list[Import], counts: Counter[str]) -> list[Import]:
    """Returns the writes whose record had not arrived."""
    news = []
    # Judged here as well as in the store, so that the text of an erased record does not reach the disk again.
    with call.read() as txn:
        for write in writes:
            found = records.lookup(txn, write.sr_id)
            content_hash = sha256(write.put.content.encode()).hexdigest() if found and write.put else ""
            verdict = imports.judge(txn, write, content_hash, found)
            if verdict == "new":
                news.append(write)
            else:
                counts[verdict] += 1
    early = []
    for write, answer in zip(news, await call.engine.intake.submit(news), strict=True):
        if answer.problem is None:
            counts["applied" if answer.outcome and answer.outcome.count else "known"] += 1
        elif answer.problem.code == "not_found":
            early.append(write)
        else:
            raise as_error(answer.problem)
    if news:
        await call.engine.freshness.catch_up()
    return early


async def apply(call: Call, request: ApplyCopies) -> Applied:
    """Nothing is written unless every copy is valid. Sending copies again changes nothing."""
    with call.read() as txn:
        read_mark(txn, request.receipt, "receipt")
    writes, counts = _writes(call, request), Counter[str]()
    # The pipeline may reorder writes. Erasures go first, so that a key used again is not merged with what it named.
    await _merge(call, [write for write in writes if write.event_type == "sr_erased"], counts)
    early = await _merge(call, [write for write in writes if write.event_type != "sr_erased"], counts)
    # One that still has no record is of one that was erased here.
    lost = len(await _merge(call, early, counts))
    with call.read() as txn:
        receipt = mark_of(txn, changes.last_change(txn)) if writes else request.receipt
    return Applied(counts["applied"], counts["known"], counts["erased"] + lost, receipt)


async def _manage(action: str, call: Call, request: Request) -> msgspec.Raw:
    """A plain request, which no stream keeps: it may hold a peer's key."""
    broker = call.node.broker
    try:
        reply = await broker.request(broker.subject(f"peers.{action}"), msgspec.json.encode(request), _MANAGE_SECONDS)
    except TryAgain:
        raise TryAgain("the `peers` service does not answer; see that it runs, and try again") from None
    return msgspec.Raw(reply)


def _managing(name: str, summary: str, request: type[Request], *, destructive: bool = False) -> Action:
    handler = partial(_manage, name)
    return Action(name, summary, request, Peers, handler, "admin", False, all_lanes=True, destructive=destructive)


OPERATION = Operation(
    "e_peer",
    "Exchange lanes with other engines.",
    [
        _managing("add", "Add a peer, or replace the one with this `name`.", AddPeer),
        _managing("list", "The peers, and how the exchange with each stands.", Request),
        _managing("remove", "Stop exchanging with a peer. Its records stay.", RemovePeer, destructive=True),
        _managing("sync", "Exchange now, until caught up or for a minute.", SyncPeers),
        Action("changes", "The lanes' changes after `cursor`, with their text.", AskCopies, Copies, list_changes),
        Action("apply", "Merge another engine's changes.", ApplyCopies, Applied, apply, "admin", destructive=True),
    ],
    "list",
)
