"""`millpond ingest`: records as JSON Lines."""

import codecs
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import msgspec
import typer

from millpond import limits
from millpond.errors import MillpondError, Refusal
from millpond.wire.common import decode
from millpond_services.cli.session import REFUSED, Json, Lane, plain, print_json, with_client

if TYPE_CHECKING:
    from millpond.client import Client

app = typer.Typer()


def _batches(file: BinaryIO, problems: list[str]) -> Iterator[dict[int, msgspec.Raw]]:
    batch: dict[int, msgspec.Raw] = {}
    size = 0
    for number, line in enumerate(file, 1):
        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        if batch and (len(batch) == limits.RECORDS_PER_REQUEST or size + len(line) > limits.MIB):
            yield batch
            batch, size = {}, 0
        try:
            batch[number], size = decode(line, msgspec.Raw), size + len(line)
        except MillpondError as error:
            problems.append(f"{file.name}:{number}: {error.message}")
    if batch:
        yield batch


@app.command()
def ingest(
    paths: Annotated[
        list[Path],
        typer.Argument(help="JSON Lines files, or - for standard input.", exists=True, dir_okay=False, allow_dash=True),
    ],
    lane: Lane = None,
    wait: Annotated[bool, typer.Option("--wait", help="Return once the records are searchable.")] = False,
    as_json: Json = False,
) -> None:
    """Store records."""
    from rich.console import Console
    from rich.progress import Progress

    counts: Counter[str] = Counter()
    problems: list[str] = []

    async def send(client: "Client") -> None:
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
            for path in paths:
                with sys.stdin.buffer if str(path) == "-" else progress.open(path, "rb") as file:
                    for batch in _batches(file, problems):
                        results = await client.ingest_batch(
                            list(batch.values()), lane=lane, wait="searchable" if wait else None
                        )
                        for number, result in zip(batch, results, strict=True):
                            if isinstance(result, Refusal):
                                problems.append(f"{path}:{number}: {result.error.message}")
                            else:
                                counts[result.status] += 1

    with_client(send, as_json=as_json)
    for problem in problems:
        print(plain(problem), file=sys.stderr)
    if as_json:
        print_json({**counts, "failed": len(problems), "problems": problems})
    else:
        print(", ".join(f"{count} {status}" for status, count in {**counts, "failed": len(problems)}.items()))
    raise typer.Exit(REFUSED if problems else 0)
