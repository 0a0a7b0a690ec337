"""`e_system`'s `backup` and `mend_archive`, and the archive's part of `status`."""

from millpond.wire.common import Request
from millpond.wire.upkeep import ArchiveStatus, Backup, BackupPiece, Mended
from millpond_services.api.action import Action
from millpond_services.api.call import Call
from millpond_services.api.engine import Engine
from millpond_services.api.report import Report
from millpond_services.archive.writer import ask_to_mend
from millpond_services.store.transfer import next_piece


async def backup(call: Call, request: Backup) -> BackupPiece:
    piece = await next_piece(call.node.broker, request.cursor)
    return BackupPiece(piece.data, piece.transfer)


async def mend_archive(call: Call, _request: Request) -> Mended:
    return Mended(await ask_to_mend(call.node.broker))


async def archive_report(engine: Engine) -> Report:
    roll = engine.store.roll
    members = roll.last_heard if roll else []
    if roll and any(each.problem for each in members):
        # The writer that had it may have been replaced since.
        members = await roll.call()
    return Report(details=next((ArchiveStatus(each.problem) for each in members if each.problem), None))


REPORTS = {"archive": archive_report}

SYSTEM_ACTIONS = [
    Action("backup", "A consistent copy of the store, in pieces.", Backup, BackupPiece, backup, "admin", False, True),
    Action(
        "mend_archive", "Write damaged and missing segments again.", Request, Mended, mend_archive, "admin", False, True
    ),
]
