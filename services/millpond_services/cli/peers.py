"""`millpond peer add|list|remove|sync`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from millpond.errors import invalid
from millpond_services.cli.session import UNAVAILABLE, Json, print_json, print_table, with_client

if TYPE_CHECKING:
    from millpond.client import Client

app = typer.Typer()
peer = typer.Typer(help="Exchange lanes with other engines.", no_args_is_help=True)
app.add_typer(peer, name="peer")

Name = Annotated[str, typer.Argument(help="Your name for the peer.")]


def _run(action: str, *, as_json: bool, **fields: object) -> list[dict[str, Any]]:
    async def call(client: Client) -> list[dict[str, Any]]:
        while True:
            peers: list[dict[str, Any]] = (await client.call("e_peer", action=action, **fields))["peers"]
            if action != "sync" or all(each["state"] in ("in_sync", "failing") for each in peers):
                return peers

    peers = with_client(call, as_json=as_json)
    if as_json:
        print_json({"peers": peers})
    elif action == "remove":
        print(f"Removed {fields['name']}. The records that came from it stay.")
    elif not peers:
        print("No peers. Add one with `millpond peer add`.")
    else:
        print_table(["name", "url", "takes", "shares", "received", "sent", "state"], map(_row, peers))
    return peers


def _row(each: dict[str, Any]) -> list[object]:
    state = ": ".join(filter(None, [each["state"].replace("_", " "), each["error"]]))
    lanes = [", ".join(each[way]) or "-" for way in ("take", "share")]
    return [each["name"], each["url"], *lanes, each["received"], each["sent"], state]


@peer.command()
def add(
    name: Name,
    url: Annotated[str, typer.Argument(help="The other engine's HTTP address.")],
    key: Annotated[
        str | None,
        typer.Option(help="A key made by the other engine; asked for if left out.", envvar="MILLPOND_PEER_KEY"),
    ] = None,
    lane: Annotated[list[str] | None, typer.Option(help="A lane to take and to share; repeat it for more.")] = None,
    take: Annotated[list[str] | None, typer.Option(help="A lane only to take.")] = None,
    share: Annotated[list[str] | None, typer.Option(help="A lane only to share.")] = None,
    interval: Annotated[float, typer.Option(help="Seconds between rounds; 0 for only on `peer sync`.")] = 2,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Allow plain HTTP to another machine.")] = False,
    as_json: Json = False,
) -> None:
    """Add a peer, or replace the one with this name."""
    key = key or (typer.prompt("Key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline())
    if not key.strip():
        raise invalid("the peer's key is missing; set MILLPOND_PEER_KEY, or pipe the key in")
    lanes = {"lanes": lane, "take": take, "share": share}
    _run("add", as_json=as_json, name=name, url=url, key=key.strip(), interval=interval, allow_http=allow_http, **lanes)


@peer.command("list")
def list_peers(as_json: Json = False) -> None:
    """Show the peers, and how the exchange with each stands."""
    _run("list", as_json=as_json)


@peer.command()
def remove(name: Name, as_json: Json = False) -> None:
    """Stop exchanging with a peer."""
    _run("remove", as_json=as_json, name=name)


@peer.command()
def sync(
    name: Annotated[str | None, typer.Argument(help="A peer.", show_default="all")] = None, as_json: Json = False
) -> None:
    """Exchange now, and return once caught up."""
    if any(each["state"] == "failing" for each in _run("sync", as_json=as_json, name=name)):
        raise typer.Exit(UNAVAILABLE)
