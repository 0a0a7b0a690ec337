"""What the readers of PDF and DOCX answer."""

from datetime import datetime

from msgspec import Struct

from millpond import limits

MOST_TEXT = 64 * limits.MIB
"""Of what one document unpacks to."""


class Pages(Struct, frozen=True):
    pages: list[tuple[int | None, str]]
    """Each text, with its page number from 1 if it has one."""
    title: str
    author: str
    created: datetime | None
