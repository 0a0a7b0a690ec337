"""`millpond export` and `millpond import`."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import msgspec
import typer

from millpond import limits
from millpond.errors import MillpondError, invalid
from millpond_services.cli.output import counted
from millpond_services.cli.session import Json, print_json, with_client

if TYPE_CHECKING:
    from millpond.client import Client

app = typer.Typer()

_STREAM = Path("-")


@contextlib.contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it appears whole or not at all."""
    if path == _STREAM:
        yield sys.stdout.buffer
        return
    if path.exists():
        raise invalid(f"{path} exists; remove it or name another file")
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".export-", delete=False) as draft:
            try:
                yield draft
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise invalid(f"cannot write {path}: {error.strerror}") from None


@app.command()
def export(
    lane: Annotated[list[str], typer.Option(help="A lane to export; repeat it for more.")],
    path: Annotated[
        Path, typer.Argument(help="The file to make, or - for standard output.", allow_dash=True)
    ] = _STREAM,
    as_json: Json = False,
) -> None:
    """Write lanes to a file, with every version, id and time."""
    from millpond.wire.peers import Copy
    from millpond_services.peers.export_file import Footer, header_for, line

    async def write(client: Client) -> dict[str, int]:
        counts: Counter[str] = Counter()
        page = {"cursor": None, "more": True}
        with _new_file(path) as file:
            file.write(line(header_for(lane)))
            while page["more"]:
                page = await client.call("e_peer", action="changes", lanes=lane, cursor=page["cursor"])
                # Importing a file never destroys anything.
                kept = [copy for copy in msgspec.convert(page["copies"], list[Copy]) if copy.event_type != "sr_erased"]
                file.writelines(map(line, kept))
                counts.update(changes=len(kept), records=sum(copy.version == 0 for copy in kept))
            if not counts["changes"]:
                raise MillpondError("not_found", "`--lane` names no lane that holds records; check its spelling")
            file.write(line(Footer(counts["changes"])))
        return counts

    counts = with_client(write, as_json=as_json)
    if as_json and path != _STREAM:
        print_json(dict(counts))
    else:
        summary = f"Exported {counted(counts['records'], 'record')} in {counted(counts['changes'], 'change')}."
        print(summary, file=sys.stderr if path == _STREAM else sys.stdout)


@contextlib.contextmanager
def _rereadable(path: Path) -> Iterator[IO[bytes]]:
    with sys.stdin.buffer if path == _STREAM else path.open("rb") as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as kept:
            shutil.copyfileobj(file, kept)
            kept.seek(0)
            yield kept


@app.command("import")
def import_file(
    path: Annotated[
        Path, typer.Argument(help="An export, or - for standard input.", exists=True, dir_okay=False, allow_dash=True)
    ],
    as_json: Json = False,
) -> None:
    """Merge an export into this engine. Importing it again changes nothing."""
    from millpond_services.peers.export_file import read_batches

    async def send(client: Client) -> dict[str, int]:
        counts = {"applied": 0, "known": 0, "erased": 0}
        with _rereadable(path) as file:
            read_line = partial(file.readline, limits.REQUEST_BYTES + 1024)
            # Read through once, so that a damaged file is refused before any of it is stored.
            for _ in read_batches(iter(read_line, b"")):
                pass
            file.seek(0)
            for batch in read_batches(iter(read_line, b"")):
                result = await client.call("e_peer", action="apply", lanes=list({c.lane for c in batch}), copies=batch)
                counts = {name: count + result[name] for name, count in counts.items()}
        return counts

    counts = with_client(send, as_json=as_json)
    if as_json:
        print_json(counts)
    else:
        rest = "{known} already here, {erased} left out as erased here".format(**counts)
        print(f"{counted(counts['applied'], 'change')} applied, {rest}")
