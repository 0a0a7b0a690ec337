"""The command for one action of the operation table."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.main import get_command

from millpond.errors import MillpondError, invalid
from millpond.wire.common import decode
from millpond_services.cli.answers import is_partial, print_answer
from millpond_services.cli.session import REFUSED, Json, print_json, with_client
from millpond_services.cli.table.rows import Field, Row

if TYPE_CHECKING:
    from millpond.client import Client

_SCALARS: dict[str | None, type] = {"string": str, "integer": int, "number": float, "boolean": bool}
_SUBJECTS = ("sr_ids", "ids", "key_id", "sr_id", "id")
"""An action that requires no field takes the first of these that it has as its argument."""
_SINGULAR = {"properties": "property", "copies": "copy", "supersedes": "supersedes"}
_ARGUMENT = "argument_"
_CONTROLS = {
    "body_": Annotated[
        typer.FileBinaryRead | None,
        typer.Option("--body", help="A file of fields as JSON, or - for standard input; options win over it."),
    ],
    "all_pages_": Annotated[bool, typer.Option("--all-pages", help="Follow `next_cursor` to the end.")],
    "as_json_": Json,
}


def action_command(row: Row, name: str) -> Any:
    def command(**given: Any) -> None:
        as_json, every = given.pop("as_json_"), given.pop("all_pages_", False)

        def show(answer: dict[str, Any]) -> bool:
            (print_json if as_json else partial(print_answer, more=not every))(answer)
            return is_partial(answer)

        async def send(client: Client) -> list[bool]:
            body = _body(row.fields, given) | {"action": row.action}
            if every:
                return [show(page) async for page in client.pages(row.operation, **body)]
            return [show(await client.call(row.operation, **body))]

        raise typer.Exit(REFUSED if any(with_client(send, as_json=as_json)) else 0)

    _declare(command, _parameters(row))
    app = typer.Typer(add_completion=False)
    app.command(name, help=row.summary)(command)
    return get_command(app)


def _parameters(row: Row) -> dict[str, Any]:
    """Required fields are arguments too, as far as that is unambiguous: a list can only come last."""
    parameters: dict[str, Any] = {}
    fields = row.fields
    leading = row.required or [name for name in _SUBJECTS if name in fields][:1]
    for name in leading:
        about = typer.Argument(metavar=name.upper(), help=fields[name].about, show_default=False)
        parameters[_ARGUMENT + name] = Annotated[_type_of(fields[name]) | None, about]
        if fields[name].many:
            break
    for name in fields:
        if name != "lanes" or "lane" not in fields:
            parameters[name] = _option(name, fields, hidden=_ARGUMENT + name in parameters)
    return parameters | {name: each for name, each in _CONTROLS.items() if name != "all_pages_" or "cursor" in fields}


def _option(name: str, fields: dict[str, Field], *, hidden: bool) -> Any:
    field, spellings = fields[name], [name]
    about = field.about
    if name == "lane" and "lanes" in fields:
        field, spellings = fields["lanes"], ["lane", "lanes"]
    elif field.many and (one := _SINGULAR.get(name, name.removesuffix("s"))) not in fields:
        spellings.insert(0, one)
    flags = [f"--{each.replace('_', '-')}" for each in dict.fromkeys(spellings)]
    if field.kind == "boolean" and field.default:
        flags = [f"{flags[0]}/--no-{flags[0][2:]}"]
    notes = ["as JSON"] * (field.kind == "object") + ["repeatable"] * field.many
    default = str(field.default) if field.default else False
    option = typer.Option(*flags, help="; ".join(filter(None, [about, *notes])), hidden=hidden, show_default=default)
    return Annotated[_type_of(field) | None, option]


def _type_of(field: Field) -> Any:
    kind = _SCALARS.get(field.kind, str)
    if field.many:
        return list[kind]  # type: ignore[valid-type]
    return Literal[tuple(field.choices)] if field.choices else kind


def _declare(command: Callable[..., None], parameters: dict[str, Any]) -> None:
    keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    listed = [
        keyword(name, annotation=kind, default=False if name in ("as_json_", "all_pages_") else None)
        for name, kind in parameters.items()
    ]
    vars(command)["__signature__"] = inspect.Signature(listed)
    command.__annotations__ = parameters


def _body(fields: dict[str, Field], given: dict[str, Any]) -> dict[str, Any]:
    file = given.pop("body_")
    body: dict[str, Any] = {}
    for parameter, value in given.items():
        name = parameter.removeprefix(_ARGUMENT)
        if value is None or value == []:
            continue
        if name in body:
            raise invalid(f"`{name}` is given both as an argument and as an option; give it once")
        if name == "lane" and "lanes" in fields:
            body |= {"lane": value[0]} if len(value) == 1 else {"lanes": value}
        elif isinstance(value, list):
            read = [_read(name, each, fields[name]) for each in value]
            body[name] = [item for each in read for item in (each if isinstance(each, list) else [each])]
        else:
            body[name] = _read(name, value, fields[name])
    return (decode(file.read(), dict[str, Any]) if file else {}) | body


def _read(name: str, value: Any, field: Field) -> Any:
    """A field of any type takes the text as typed; `--body` gives it JSON."""
    if field.kind != "object":
        return value
    try:
        return decode(value.encode(errors="surrogateescape"), object)
    except MillpondError:
        raise invalid(f"`{name}` is not valid JSON; check its quoting, or use --body") from None
