"""`millpond ingest`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from millpond_services.cli.session import REFUSED, Json, Lane, print_json, with_client
from millpond_services.cli.summaries import described, print_summary

if TYPE_CHECKING:
    from millpond.client import Client
    from millpond_services.files.items import Item
    from millpond_services.sources.summary import Summary

app = typer.Typer()


def _items(found: Path | Item) -> Iterator[Item]:
    from millpond_services.files.items import Failed
    from millpond_services.files.read import read_file, read_stream

    if not isinstance(found, Path):
        return iter([found])
    if str(found) == "-":
        return read_stream(sys.stdin.buffer, "-")
    return read_file(found) if found.exists() else iter([Failed(str(found), "there is no such file or folder")])


@app.command()
def ingest(
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="Files and folders, or - for JSON Lines on standard input.", allow_dash=True, readable=False
        ),
    ],
    lane: Lane = None,
    wait: Annotated[bool, typer.Option("--wait", help="Return once the records are searchable.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Take files and rows again that were erased from the lane.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Store notes, mail, documents, pages, feeds, chat exports and records. A second run changes nothing."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    from millpond_services.files.walk import walk
    from millpond_services.sources.outbox import Outbox

    async def send(client: Client) -> Summary:
        found = [each for path in paths for each in walk(path)]
        columns = (*Progress.get_default_columns(), TextColumn("{task.fields[read]} read"))
        with Progress(
            *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        ) as progress:
            bar, read = progress.add_task("Storing", total=len(found) if len(found) > 1 else None, read=0), 0
            async with Outbox(client, lane, searchable=wait, force=force) as outbox:
                for each in found:
                    for item in _items(each):
                        await outbox.add(item, str(each))
                        if (read := read + 1) % 16 == 0:
                            progress.update(bar, read=read)
                    progress.update(bar, advance=1, read=read)
        return outbox.summary

    summary = with_client(send, as_json=as_json)
    print_summary(summary, quiet=as_json)
    if as_json:
        print_json(described(summary))
    raise typer.Exit(REFUSED if summary.failures else 0)
