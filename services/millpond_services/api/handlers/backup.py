"""`e_system`'s `backup` and `mend_archive`, and the archive's part of `status`."""

import asyncio

from millpond.errors import MillpondError, TryAgain
from millpond.wire.common import Request
from millpond.wire.upkeep import ArchiveStatus, Backup, BackupPiece, Mended
from millpond_services.api.action import Action
from millpond_services.api.call import Call
from millpond_services.api.engine import Engine
from millpond_services.api.report import Report
from millpond_services.archive.writer import ask_to_mend
from millpond_services.store.roll import Wish
from millpond_services.store.tables import counters
from millpond_services.store.tables.changes import last_change
from millpond_services.store.transfer import next_piece

_LOOKS, _LOOK_SECONDS = 20, 0.015


async def backup(call: Call, request: Backup) -> BackupPiece:
    try:
        piece = await next_piece(call.node.broker, request.cursor)
    except TryAgain:
        if request.cursor is None:
            raise
        # A piece is sent once, so the same cursor cannot be tried again.
        raise MillpondError(
            "not_found", "`cursor` names no copy in progress (an erasure or a restart ends one); start the backup again"
        ) from None
    return BackupPiece(piece.data, piece.transfer)


async def mend_archive(call: Call, _request: Request) -> Mended:
    return Mended(await ask_to_mend(call.node.broker))


async def archive_report(engine: Engine) -> Report:
    """A delete passes through no component. Until the archive has it, it counts as pending all the same."""
    roll = engine.store.roll
    if roll is None or "archive" not in engine.node.config.profile.ingest:
        return Report()
    with engine.read() as txn:
        wanted = 0 if counters.count(txn, "standing", "pending") else last_change(txn)

    def behind() -> bool:
        return wanted > max((each.reached for each in roll.last_heard if each.kind == "archive"), default=0)

    def problem() -> str | None:
        return next((each.problem for each in roll.last_heard if each.problem), None)

    if problem():
        # The writer that had it may have been replaced since.
        await roll.call()
    for _ in range(_LOOKS):
        if problem() or not behind():
            break
        await roll.announce(Wish(change=wanted))
        await asyncio.sleep(_LOOK_SECONDS)
    return Report(int(behind()), details=ArchiveStatus(reason) if (reason := problem()) else None)


REPORTS = {"archive": archive_report}

SYSTEM_ACTIONS = [
    Action("backup", "A consistent copy of the store, in pieces.", Backup, BackupPiece, backup, "admin", False, True),
    Action(
        "mend_archive", "Write damaged and missing segments again.", Request, Mended, mend_archive, "admin", False, True
    ),
]
