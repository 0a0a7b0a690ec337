"""Where each action's command stands. A command is built only when it is asked for."""

from collections import UserDict
from collections.abc import Callable
from functools import partial
from typing import Any

from typer.core import TyperGroup

from millpond_services.cli.table.commands import action_command
from millpond_services.cli.table.rows import Row, rows

type Builders = dict[str, Callable[[], Any]]

_PROMOTED = {("e_gather", "context"), ("e_gather", "count")}
"""These, like all of e_system's actions, are also commands by their own name."""
_CALL = "Run any action of any operation, with exactly the fields of the API."


class Lazy(UserDict[str, Any]):
    """Commands by name; a `partial` among them is replaced by its result when it is first read."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(self.data[name], partial):
            self.data[name] = self.data[name]()
        return self.data[name]


def _group(name: str, about: str, builders: Builders) -> TyperGroup:
    group = TyperGroup(name=name, help=about, no_args_is_help=True, rich_markup_mode="rich")
    group.commands = Lazy(builders)
    return group


def _actions(chosen: list[Row]) -> Builders:
    return {(name := row.action.replace("_", "-")): partial(action_command, row, name) for row in chosen}


def _operation(operation: str, name: str) -> Any:
    """`OPERATION ACTION`, or just `OPERATION` where it has one action."""
    own = [row for row in rows() if row.operation == operation]
    return _group(name, own[0].operation_summary, _actions(own)) if own[1:] else action_command(own[0], name)


def _in_panel(build: Callable[[], Any]) -> Any:
    command = build()
    command.rich_help_panel = "Operations"
    return command


def top_commands() -> Builders:
    names = {row.operation.removeprefix("e_"): row.operation for row in rows()}
    operations: Builders = {name: partial(_operation, operation, name) for name, operation in names.items()}
    promoted = [row for row in rows() if row.operation == "e_system"]
    promoted += [row for row in rows() if (row.operation, row.action) in _PROMOTED]
    top = {name: build for name, build in operations.items() if name != "system"} | _actions(promoted)
    top["call"] = partial(_group, "call", _CALL, operations)
    return {name: partial(_in_panel, build) for name, build in top.items()}
