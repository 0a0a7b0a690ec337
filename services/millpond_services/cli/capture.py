"""`millpond captures`, `replay` and `source`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from millpond.errors import MillpondError
from millpond_services.cli.engine import Conf, Data, data_folder
from millpond_services.cli.output import counted
from millpond_services.cli.session import REFUSED, Json, plain, print_json, print_table, reporting_refusals, with_client
from millpond_services.cli.summaries import described, print_summary

if TYPE_CHECKING:
    from millpond.client import Client

app = typer.Typer()

SourceIds = Annotated[list[str] | None, typer.Argument(help="Only these captures.", metavar="[SOURCE_ID]...")]
AnyLane = Annotated[str | None, typer.Option("--lane", help="Only this lane.")]
SourceType = Annotated[str | None, typer.Option("--source-type", "--type", help="Only this source type.")]
State = Annotated[str | None, typer.Option(help="Only those that are pending, done, failed, deleted or erased.")]


@app.command()
def captures(
    source_ids: SourceIds = None,
    lane: AnyLane = None,
    source_type: SourceType = None,
    state: State = None,
    page_size: Annotated[int, typer.Option("--page-size", "-n", help="How many captures.")] = 100,
    cursor: Annotated[str | None, typer.Option(help="Go on from the page before.")] = None,
    as_json: Json = False,
) -> None:
    """List captures, with their states and the reasons of those that failed."""
    fields = {"source_ids": source_ids or None, "lane": lane, "source_type": source_type, "state": state}
    fields |= {"action": "captures", "cursor": cursor}
    page = with_client(lambda client: client.call("e_system", page_size=page_size, **fields), as_json=as_json)
    if as_json:
        print_json(page)
        return
    columns = ["source_id", "lane", "source_type", "state", "records", "uri"]
    rows = [[*(each[name] for name in columns), each["reason"] or ""] for each in page["captures"]]
    print_table([*columns, "reason"], rows)
    if "next_cursor" in page:
        print(f"For more, add --cursor {page['next_cursor']}", file=sys.stderr)


@app.command()
def replay(
    source_ids: SourceIds = None,
    lane: AnyLane = None,
    source_type: SourceType = None,
    state: State = None,
    wait: Annotated[bool, typer.Option("--wait", help="Return once the engine has nothing pending.")] = False,
    as_json: Json = False,
) -> None:
    """Process kept payloads again. Records that come out the same are left as they are."""

    async def run(client: Client) -> dict[str, Any]:
        fields = {"source_ids": source_ids or None, "lane": lane, "source_type": source_type, "state": state}
        answer = await client.call("e_system", action="replay", **fields)
        if wait:
            await client.until_idle()
        return answer

    answer = with_client(run, as_json=as_json)
    if as_json:
        print_json(answer)
    else:
        print(f"{counted(answer['count'], 'capture')} {'replayed' if wait else 'queued'}")


@app.command()
def source(
    names: Annotated[list[str] | None, typer.Argument(help="Entries of sources.yaml.", show_default="all")] = None,
    once: Annotated[bool, typer.Option("--once", help="Poll once, print a summary and exit.")] = False,
    data: Data = None,
    conf: Conf = None,
    as_json: Json = False,
) -> None:
    """Run sources by themselves, against an engine here or elsewhere. Their cursors are kept under --data."""
    from millpond.config.sources import SourcesFile
    from millpond.logs import configure_logs
    from millpond_services.sources.running import Runner, run_all

    with reporting_refusals(as_json=as_json):
        declared = SourcesFile(conf).connectors("sources")
    if not declared or set(names or ()) - declared.keys():
        known = ", ".join(declared) or "none; name its folder with --conf"
        raise typer.BadParameter(f"sources.yaml declares {known}")
    configure_logs("source")
    folder = data_folder(data)
    reports: dict[str, dict[str, object]] = {}

    async def run(client: Client) -> None:
        runners = [Runner(name, declared[name], client, folder) for name in dict.fromkeys(names or declared)]
        if not once:
            return await run_all(runners)
        for runner in runners:
            try:
                if summary := await runner.once():
                    print_summary(summary, f"{runner.name}: ", quiet=as_json)
                reports[runner.name] = described(summary) if summary else {"registered": False}
            except MillpondError as error:
                print(plain(f"millpond: {runner.name}: {error.message}"), file=sys.stderr)
                reports[runner.name] = {"error": error.problem}
        return None

    with_client(run, as_json=as_json)
    if as_json:
        print_json(reports)
    raise typer.Exit(REFUSED if any(each.get("failed") or "error" in each for each in reports.values()) else 0)
