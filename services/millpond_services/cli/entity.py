"""`millpond entity`."""

import sys
from typing import Annotated, Any

import msgspec
import typer

from millpond_services.cli.session import Json, plain, print_json, print_table, with_client

app = typer.Typer()
entity = typer.Typer(name="entity", help="Read, change and walk the graph of entities.", no_args_is_help=True)
app.add_typer(entity)

Size = Annotated[int, typer.Option("--page-size", "-n", help="How many to show.")]
Cursor = Annotated[str | None, typer.Option(help="Go on where the page before ended.")]
Prefix = Annotated[str, typer.Argument(help="Leading parts of the ids, such as acme.ops.")]
Expected = Annotated[int | None, typer.Option(help="Refuse unless the entity is at this version.")]


def _call(action: str, as_json: bool, **fields: object) -> dict[str, Any]:
    """With `as_json`, prints the answer and ends the command."""
    answer = with_client(lambda client: client.call("e_entity", action=action, **fields), as_json=as_json)
    if as_json:
        print_json(answer)
        raise typer.Exit
    return answer


def _print_page(answer: dict[str, Any], field: str, *columns: str) -> None:
    print_table(list(columns), [[row[column] for column in columns] for row in answer[field]])
    if "next_cursor" in answer:
        print(f"More with --cursor {answer['next_cursor']}", file=sys.stderr)


def _triple(text: str) -> dict[str, object]:
    predicate, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter(f"write {text!r} as predicate=text or predicate:=JSON")
    if not predicate.endswith(":"):
        return {"predicate": predicate, "object": value}
    try:
        return {"predicate": predicate[:-1], "object": msgspec.json.decode(value)}
    except msgspec.DecodeError:
        raise typer.BadParameter(f"what follows := in {text!r} is not JSON") from None


@entity.command()
def read(ids: list[str], as_json: Json = False) -> None:
    """Show entities' triples."""
    answer = _call("read", as_json, ids=ids)
    for state in answer["entities"]:
        print(f"{state['id']}  version {state['version']}  {state['updated_at']}")
        for triple in state["triples"]:
            about = f"{triple['subject']} " if triple.get("subject", state["id"]) != state["id"] else ""
            print(plain(f"    {about}{triple['predicate']}  {msgspec.json.encode(triple['object']).decode()}"))
    if answer["not_found"]:
        print(f"Not found: {', '.join(answer['not_found'])}", file=sys.stderr)
        raise typer.Exit(1)


@entity.command("list")
def list_entities(prefix: Prefix = "", page_size: Size = 50, cursor: Cursor = None, as_json: Json = False) -> None:
    """List entities by id."""
    answer = _call("list", as_json, prefix=prefix, page_size=page_size, cursor=cursor)
    _print_page(answer, "entities", "id", "version", "updated_at")


@entity.command()
def count(
    prefix: Prefix = "",
    by: Annotated[str, typer.Option(help="org, platform, domain, system or type.")] = "type",
    page_size: Size = 50,
    cursor: Cursor = None,
    as_json: Json = False,
) -> None:
    """Count entities by a level of their ids."""
    answer = _call("count", as_json, prefix=prefix, by=by, page_size=page_size, cursor=cursor)
    _print_page(answer, "groups", "count", "value")


@entity.command()
def neighbors(
    id: str,
    depth: int = 1,
    direction: Annotated[str, typer.Option(help="out, in or both.")] = "both",
    hierarchy: Annotated[bool, typer.Option(help="Follow containers, members and siblings too.")] = True,
    page_size: Size = 50,
    cursor: Cursor = None,
    as_json: Json = False,
) -> None:
    """Show the entities and records near an entity or a record."""
    fields = {"id": id, "depth": depth, "direction": direction, "hierarchy": hierarchy}
    answer = _call("neighbors", as_json, page_size=page_size, cursor=cursor, **fields)
    _print_page(answer, "neighbors", "depth", "id", "kind", "direction", "predicate", "via")


@entity.command()
def merge(
    id: str,
    triples: Annotated[list[str], typer.Argument(help="Each as predicate=text or predicate:=JSON.")],
    expected_version: Expected = None,
    as_json: Json = False,
) -> None:
    """Set some predicates of an entity, making it if need be."""
    answer = _call("merge", as_json, id=id, triples=[*map(_triple, triples)], expected_version=expected_version)
    print(f"{answer['status']}, at version {answer['version']}")


@entity.command()
def delete(id: str, expected_version: Expected = None, as_json: Json = False) -> None:
    """Delete an entity."""
    print(_call("delete", as_json, id=id, expected_version=expected_version)["status"])


@entity.command()
def failures(page_size: Size = 50, cursor: Cursor = None, as_json: Json = False) -> None:
    """List the parked entity events, by id."""
    _print_page(_call("failures", as_json, page_size=page_size, cursor=cursor), "failures", "parked", "id", "reason")


@entity.command()
def retry(ids: Annotated[list[str] | None, typer.Argument()] = None, as_json: Json = False) -> None:
    """Run the parked events of these entities again, or all of them."""
    print(f"{_call('retry', as_json, ids=ids or None)['count']} sent again")
