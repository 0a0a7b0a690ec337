"""`millpond backup`, `restore`, `erase` and `archive`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from millpond.errors import invalid
from millpond_services.cli.engine import Conf, Data, data_folder
from millpond_services.cli.output import counted
from millpond_services.cli.session import REFUSED, Json, plain, print_json, reporting_refusals, with_client

if TYPE_CHECKING:
    from millpond_services.archive.segments import Segments

app = typer.Typer()
archive = typer.Typer(help="Check and repair the archive.", no_args_is_help=True)
app.add_typer(archive, name="archive")

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def _confirm(question: str, *, yes: bool) -> None:
    if not yes:
        if not sys.stdin.isatty():
            raise invalid("this cannot be undone; add --yes to go ahead")
        typer.confirm(f"{question} This cannot be undone.", abort=True, err=True)


def _say(text: str, answer: object, *, as_json: bool) -> None:
    if as_json:
        print_json(answer)
    else:
        print("\n".join(map(plain, text.split("\n"))))


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.", dir_okay=False)], as_json: Json = False
) -> None:
    """Copy the running engine's whole state, vectors included, into one file."""
    from millpond_services.store.backups import back_up

    header = with_client(lambda client: back_up(client, file.absolute()), as_json=as_json)
    answer = {"file": str(file), "records": header.records, "changes": header.changes, "bytes": file.stat().st_size}
    _say(f"Backed up {counted(header.records, 'record')} to {file}.", answer, as_json=as_json)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file that `millpond backup` wrote.")],
    data: Data = None,
    keep_keys: Annotated[
        bool, typer.Option("--keep-keys", help="Leave the backup's API keys valid, even those revoked since.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Put a backup into an empty data folder, for `millpond serve` to start from."""
    from millpond_services.store import backups

    folder = data_folder(data)
    with reporting_refusals(as_json=as_json):
        header, revoked = backups.restore(file.absolute(), folder, keep_keys=keep_keys)
    text = f"Restored {counted(header.records, 'record')}. Start with: millpond serve --data {folder}"
    if revoked:
        text += (
            f"\nRevoked the backup's {counted(len(revoked), 'API key')}, since it cannot know which were revoked "
            "after it. Make new ones, or restore into an empty folder with --keep-keys."
        )
    answer = {"data": str(folder), "records": header.records, "changes": header.changes, "revoked_keys": revoked}
    _say(text, answer, as_json=as_json)


@app.command()
def erase(
    sr_ids: Annotated[list[str] | None, typer.Argument(help="The records' ids.", metavar="[ID]...")] = None,
    keys: Annotated[list[str] | None, typer.Option("--key", help="A record's key in the lane.")] = None,
    lane: Annotated[str | None, typer.Option(help="The lane.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every record of --lane.")] = False,
    wait: Annotated[bool, typer.Option(help="Return only when the bytes have left the engine's files.")] = True,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Remove records, their history and their captures for good."""
    given = {"sr_ids": sr_ids, "keys": keys, "lane": lane, "all": everything, "wait": wait}
    fields = {name: value for name, value in given.items() if value}
    if everything and lane:
        with reporting_refusals(as_json=as_json):
            _confirm(f"Erase every record of the lane {plain(lane)}?", yes=yes)
    answer = with_client(lambda client: client.call("e_system", action="erase", **fields), as_json=as_json)
    rest = "" if wait else " `millpond status` shows when their bytes are gone."
    _say(f"Erased {counted(answer['count'], 'record')}.{rest}", answer, as_json=as_json)


def _segments(data: Path | None, conf: Path | None) -> Segments:
    from millpond.config.load import load_config
    from millpond_services.archive.segments import Segments

    return Segments.of(load_config(conf).settings, data_folder(data))


@archive.command()
def verify(data: Data = None, conf: Conf = None, as_json: Json = False) -> None:
    """Read every segment, and name what is damaged or missing. Needs no engine."""
    from millpond_services.archive import checking

    with reporting_refusals(as_json=as_json):
        segments = _segments(data, conf)
        verdict = checking.verify(segments)
    summary = f"{segments.shelf}: {counted(verdict.changes, 'change')} in {counted(verdict.segments, 'segment')}"
    faults = [fault.reason for fault in verdict.faults]
    _say("\n".join([*faults, f"{summary}, {counted(len(faults), 'fault')}."]), verdict, as_json=as_json)
    raise typer.Exit(REFUSED if faults else 0)


@archive.command()
def mend(as_json: Json = False) -> None:
    """Have the running engine write damaged and missing segments again."""
    answer = with_client(lambda client: client.call("e_system", action="mend_archive"), as_json=as_json)
    _say("\n".join([*answer["mended"], f"Mended {counted(len(answer['mended']), 'fault')}."]), answer, as_json=as_json)


@archive.command()
def abandon(data: Data = None, conf: Conf = None, yes: Yes = False, as_json: Json = False) -> None:
    """Give up the changes in damaged and missing segments, so that the rest can be restored. The last resort."""
    from millpond_services.archive import checking

    with reporting_refusals(as_json=as_json):
        _confirm("Overwrite every damaged segment, and lose the changes in it?", yes=yes)
        faults = checking.abandon(_segments(data, conf))
    lines = [f"Gave up changes {fault.first} to {fault.last}." for fault in faults]
    _say("\n".join(lines) or "Nothing is damaged or missing.", {"abandoned": faults}, as_json=as_json)
