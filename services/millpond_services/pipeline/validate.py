"""`validate`: computes the content hash of each write that intake's checks let through."""

from hashlib import sha256

from millpond_services.pipeline.events import Context, WriteEvent
from millpond_services.writes import content_of


async def validate(events: list[WriteEvent], _context: Context) -> list[WriteEvent]:
    for event in events:
        if content := content_of(event.write):
            event.content_hash = sha256(content.encode()).hexdigest()
    return events
