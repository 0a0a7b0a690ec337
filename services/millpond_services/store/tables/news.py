"""Whether a link between peers has anything to do."""

from millpond.bus.commit import Question
from millpond.errors import MillpondError
from millpond.wire.peers import AskNews
from millpond_services.peers.copies import read_mark
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import changes


class HasNews(Question[bool], frozen=True):
    asked: AskNews


def has_news(txn: Txn, question: HasNews) -> bool:
    asked = question.asked
    try:
        read_mark(txn, asked.receipt, "receipt")
        return any(changes.changes_in(txn, asked.lanes, read_mark(txn, asked.cursor, "cursor")))
    except MillpondError:
        return True


PART = Part(questions={HasNews: has_news})
