"""`millpond find`, `timeline` and `status`."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from millpond.wire.common import Entry, Page
from millpond_services.cli.session import Json, Lane, plain, print_json, with_client
from millpond_services.cli.status import show_status

app = typer.Typer()

Match = Annotated[list[str] | None, typer.Option(help="A `label:value`, word or tag that must hold; repeatable.")]
Start = Annotated[str | None, typer.Option("--start-date", "--start", help="An ISO 8601 date or time.")]
End = Annotated[str | None, typer.Option("--end-date", "--end", help="A date includes that whole day.")]
Size = Annotated[int, typer.Option("--page-size", "-n", help="How many records.")]


def _print_page(page: Page, lead: Callable[[Entry], str]) -> None:
    for entry in page.srs:
        print(f"{lead(entry)}  {entry.sr_id}  {plain(' '.join(entry.properties))}".rstrip())
        print(f"    {plain(entry.excerpt)}{' …' if entry.truncated else ''}")
    if not page.srs:
        print("No records found.", file=sys.stderr)
    if page.degraded:
        print(f"Answered without: {', '.join(page.degraded)}", file=sys.stderr)


@app.command()
def find(
    query: str,
    lane: Lane = None,
    match: Match = None,
    start: Start = None,
    end: End = None,
    page_size: Size = 10,
    rerank: Annotated[bool, typer.Option("--rerank", help="Slower, and misses less.")] = False,
    as_json: Json = False,
) -> None:
    """Find the records that best answer a question."""
    fields = {"lane": lane, "match": match, "start_date": start, "end_date": end, "page_size": page_size}
    page = with_client(lambda client: client.find(query, rerank=rerank, **fields), as_json=as_json)
    if as_json:
        return print_json(page)
    return _print_page(page, lambda entry: f"{entry.score:.2f}")


@app.command()
def timeline(
    query: Annotated[str | None, typer.Argument(help='A topic, a time such as "last week", or both.')] = None,
    lane: Lane = None,
    match: Match = None,
    start: Start = None,
    end: End = None,
    page_size: Size = 20,
    order_by: Annotated[
        str, typer.Option(help="ingest_time_ or content_time_, then asc or desc.")
    ] = "ingest_time_desc",
    as_json: Json = False,
) -> None:
    """List records in time order."""
    fields = {"lane": lane, "match": match, "start_date": start, "end_date": end, "page_size": page_size}
    fields |= {"action": "find" if query else "list", "query": query, "order_by": order_by}
    page = with_client(lambda client: client.timeline(**fields), as_json=as_json)
    if as_json:
        return print_json(page)
    _print_page(page, lambda entry: str(entry.content_time if "content" in order_by else entry.ingested_at))
    if (window := page.window) and (window.start or window.end):
        bounds = " ".join(
            filter(None, [window.start and f"from {window.start}", window.end and f"before {window.end}"])
        )
        hint = (
            "" if "content" in order_by else ", by time of ingest; try --order-by content_time_asc for when it happened"
        )
        print(f"Window: {bounds}{hint}.", file=sys.stderr)
    return None


@app.command()
def status(as_json: Json = False) -> None:
    """Show what the engine holds and what it is working on."""
    show_status(as_json=as_json)
