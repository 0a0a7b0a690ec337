"""Where the changes end."""

from millpond.bus.commit import Question
from millpond_services.store.part import Part
from millpond_services.store.tables.changes import last_change


class FeedEnd(Question[int], frozen=True):
    pass


PART = Part(questions={FeedEnd: lambda txn, _question: last_change(txn)})
