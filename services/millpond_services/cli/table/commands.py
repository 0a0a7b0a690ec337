"""A command for each action of the operation table. Importing the table is slow, so `main` asks for these last."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from millpond.errors import MillpondError, invalid
from millpond.wire.common import decode
from millpond_services.api.action import Action, Operation
from millpond_services.api.schemas import Schema, describe, fields_of, required_of
from millpond_services.cli.answers import is_partial, print_answer
from millpond_services.cli.session import REFUSED, Json, print_json, with_client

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


def operation_commands(operations: list[Operation]) -> typer.Typer:
    """`OPERATION ACTION`, or just `OPERATION` where it has one action."""
    app = typer.Typer(no_args_is_help=True, add_completion=False)
    for operation in operations:
        if len(operation.actions) == 1:
            add_action(app, operation, operation.actions[0], operation.short_name)
            continue
        group = typer.Typer(help=operation.summary, no_args_is_help=True)
        for action in operation.actions:
            add_action(group, operation, action, action.name)
        app.add_typer(group, name=operation.short_name)
    return app


def add_action(app: typer.Typer, operation: Operation, action: Action, name: str) -> None:
    fields = fields_of(action)

    def command(**given: Any) -> None:
        as_json, every = given.pop("as_json_"), given.pop("all_pages_", False)

        def show(answer: dict[str, Any]) -> bool:
            (print_json if as_json else partial(print_answer, more=not every))(answer)
            return is_partial(answer)

        async def send(client: "Client") -> list[bool]:
            body = _body(fields, given) | {"action": action.name}
            if every:
                return [show(page) async for page in client.pages(operation.name, **body)]
            return [show(await client.call(operation.name, **body))]

        raise typer.Exit(REFUSED if any(with_client(send, as_json=as_json)) else 0)

    _declare(command, _parameters(action, fields))
    app.command(name.replace("_", "-"), help=action.summary)(command)


def _parameters(action: Action, fields: dict[str, Schema]) -> dict[str, Any]:
    """Required fields are arguments too, as far as that is unambiguous: a list can only come last."""
    parameters: dict[str, Any] = {}
    leading = required_of(action) or [name for name in _SUBJECTS if name in fields][:1]
    for name in leading:
        about = typer.Argument(metavar=name.upper(), help=describe(name, fields[name]), show_default=False)
        parameters[_ARGUMENT + name] = Annotated[_type_of(fields[name]) | None, about]
        if fields[name].get("type") == "array":
            break
    for name in fields:
        if name != "lanes" or "lane" not in fields:
            parameters[name] = _option(name, fields, hidden=_ARGUMENT + name in parameters)
    return parameters | {name: each for name, each in _CONTROLS.items() if name != "all_pages_" or "cursor" in fields}


def _option(name: str, fields: dict[str, Schema], *, hidden: bool) -> Any:
    schema, spellings = fields[name], [name]
    about = describe(name, schema)
    if name == "lane" and "lanes" in fields:
        schema, spellings = fields["lanes"], ["lane", "lanes"]
    elif schema.get("type") == "array" and (one := _SINGULAR.get(name, name.removesuffix("s"))) not in fields:
        spellings.insert(0, one)
    flags = [f"--{each.replace('_', '-')}" for each in dict.fromkeys(spellings)]
    if schema.get("type") == "boolean" and schema.get("default"):
        flags = [f"{flags[0]}/--no-{flags[0][2:]}"]
    notes = ["as JSON"] * (_item_of(schema).get("type") == "object") + ["repeatable"] * (schema.get("type") == "array")
    default = str(schema["default"]) if schema.get("default") else False
    option = typer.Option(*flags, help="; ".join(filter(None, [about, *notes])), hidden=hidden, show_default=default)
    return Annotated[_type_of(schema) | None, option]


def _item_of(schema: Schema) -> Schema:
    return schema.get("items") or {} if schema.get("type") == "array" else schema


def _type_of(schema: Schema) -> Any:
    kind = _SCALARS.get(_item_of(schema).get("type"), str)
    if schema.get("type") == "array":
        return list[kind]  # type: ignore[valid-type]
    return Literal[tuple(schema["enum"])] if "enum" in schema and kind is str else kind


def _declare(command: Callable[..., None], parameters: dict[str, Any]) -> None:
    keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    listed = [
        keyword(name, annotation=kind, default=False if name in ("as_json_", "all_pages_") else None)
        for name, kind in parameters.items()
    ]
    vars(command)["__signature__"] = inspect.Signature(listed)
    command.__annotations__ = parameters


def _body(fields: dict[str, Schema], given: dict[str, Any]) -> dict[str, Any]:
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
            read = [_read(name, each, _item_of(fields[name])) for each in value]
            body[name] = [item for each in read for item in (each if isinstance(each, list) else [each])]
        else:
            body[name] = _read(name, value, fields[name])
    return (decode(file.read(), dict[str, Any]) if file else {}) | body


def _read(name: str, value: Any, schema: Schema) -> Any:
    """A field of any type takes the text as typed; `--body` gives it JSON."""
    if schema.get("type") != "object":
        return value
    try:
        return decode(value.encode(errors="surrogateescape"), object)
    except MillpondError:
        raise invalid(f"`{name}` is not valid JSON; check its quoting, or use --body") from None
