"""What a source asks of the engine apart from its writes. Every call here is safe to repeat."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from millpond.client import Client
from millpond.errors import MillpondError, Problem, TryAgain, as_error
from millpond.retry import pause

_TRIES = 9


async def call(client: Client, operation: str, **fields: object) -> dict[str, Any]:
    """Raises `TryAgain` if the engine stays away."""
    failures = 0
    while True:
        try:
            answer = await client.call(operation, **fields)
            for each in answer.get("results", ()):
                if "error" in each and isinstance(error := as_error(Problem(**each["error"])), TryAgain):
                    raise error
            return answer
        except TryAgain:
            if (failures := failures + 1) == _TRIES:
                raise
        await asyncio.sleep(pause(failures, longest=2))


async def registered(client: Client, lane: str | None, source_types: Sequence[str]) -> list[str]:
    """Those that the engine accepts. Deleting what was never captured asks that, and changes nothing."""
    probes = [{"source_type": each, "uri": f"probe:{secrets.token_hex(16)}", "deleted": True} for each in source_types]
    results = (await call(client, "e_capture", captures=probes, lane=lane))["results"]
    errors = [Problem(**each["error"]) if "error" in each else None for each in results]
    for problem in filter(None, errors):
        if not problem.message.startswith("`source_type`"):
            raise as_error(problem)
    return [each for each, problem in zip(source_types, errors, strict=True) if problem is None]


async def erased_among(client: Client, lane: str | None, records: Sequence[dict[str, Any]]) -> set[int]:
    """The positions of the plain records that were erased from their lane."""
    by_lane: dict[str | None, dict[int, tuple[str, str]]] = defaultdict(dict)
    for position, record in enumerate(records):
        own, key, content = record.get("lane") or lane, record.get("key"), record.get("content")
        if isinstance(own, str | None) and isinstance(key, str) and isinstance(content, str):
            by_lane[own][position] = key, sha256(content.encode()).hexdigest()
    found: set[int] = set()
    for own, rows in by_lane.items():
        try:
            answer = await call(client, "e_system", action="was_erased", lane=own, rows=list(rows.values()))
        except TryAgain:
            raise
        except MillpondError:
            continue  # The lane or key is at fault, for which `e_ingest` refuses each record by its line.
        found.update(position for position, erased in zip(rows, answer["erased"], strict=True) if erased)
    return found
