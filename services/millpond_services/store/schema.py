"""The list of the store's parts."""

from millpond_services.archive import entries
from millpond_services.store.tables import (
    changes,
    columns,
    counters,
    edges,
    lanes,
    position,
    postings,
    progress,
    receipts,
    records,
    tags,
    vectors,
    versions,
    work,
)

PARTS = [
    changes.PART,
    columns.PART,
    counters.PART,
    edges.PART,
    entries.PART,
    lanes.PART,
    position.PART,
    postings.PART,
    progress.PART,
    receipts.PART,
    records.PART,
    tags.PART,
    vectors.PART,
    versions.PART,
    work.PART,
]

TABLES = [table for part in PARTS for table in part.tables]
COMMANDS = {kind: handler for part in PARTS for kind, handler in part.commands.items()}
QUESTIONS = {kind: handler for part in PARTS for kind, handler in part.questions.items()}
