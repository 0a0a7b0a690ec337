"""What became of the items that a source or `millpond ingest` sent."""

from msgspec import Struct

from millpond.errors import Refusal
from millpond.wire.capture import Accepted
from millpond.wire.ingest import Written
from millpond_services.files.items import Failed, Skipped

Result = Accepted | Written | Refusal
ERASED = "it was erased from this lane; `millpond ingest --force` takes it again"


class Summary(Struct):
    """The counts are of captures and plain records together; `records` is how many records stand for them."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    overtaken: int = 0
    deleted: int = 0
    pending: int = 0
    records: int = 0
    degraded: set[str] = set()
    skips: list[Skipped] = []
    failures: list[Failed] = []

    def count(self, result: Result, origin: str, line: int | None, *, deletion: bool) -> None:
        if isinstance(result, Refusal):
            self.failures.append(Failed(origin, result.error.message, line))
        elif deletion:
            self.deleted += result.status == "updated"
        elif isinstance(result, Accepted) and result.state == "failed":
            self.failures.append(Failed(origin, result.reason or ""))
        elif isinstance(result, Accepted) and result.state == "erased":
            self.skips.append(Skipped(origin, ERASED))
        else:
            setattr(self, result.status, getattr(self, result.status) + 1)
            self.records += 1 if isinstance(result, Written) else result.records or 0
            self.pending += isinstance(result, Accepted) and result.state == "pending"
            self.degraded.update(result.degraded)
