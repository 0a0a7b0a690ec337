"""The tree of commands. Each imports what it needs when it runs, so that all of them start quickly."""

from functools import cached_property
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from millpond_services import cli
from millpond_services.discover import declared

_PROMOTED = {"e_system": None, "e_gather": ("context", "count")}
"""Actions that are also commands by their own name; None for all of the operation's."""
_EXIT_CODES = "Exit codes: 0 done; 1 refused, or done only in part; 2 bad usage; 3 the engine is away or full."


class _Root(TyperGroup):
    """Falls back on the commands made from the operation table, which a command written by hand never waits for."""

    @cached_property
    def _generated(self) -> dict[str, Any]:
        from millpond_services.api.operations import OPERATIONS
        from millpond_services.cli.table.commands import add_action, operation_commands

        app = operation_commands([each for each in OPERATIONS.values() if each.name != "e_system"])
        for name, chosen in _PROMOTED.items():
            for action in OPERATIONS[name].actions:
                if chosen is None or action.name in chosen:
                    add_action(app, OPERATIONS[name], action, action.name)
        about = "Run any action of any operation, with exactly the fields of the API."
        app.add_typer(operation_commands(list(OPERATIONS.values())), name="call", help=about)
        commands: dict[str, Any] = dict(get_group(app).commands)
        for command in commands.values():
            command.rich_help_panel = "Operations"
        return commands

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            self.list_commands(ctx)
        return self.commands.get(cmd_name)

    def list_commands(self, ctx: Any) -> list[str]:
        for name, command in self._generated.items():
            self.commands.setdefault(name, command)
        return list(self.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"millpond {version('millpond')}")
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A self-hosted memory engine for AI agents and applications."""


def application() -> typer.Typer:
    """Every file of this package that has an `app` adds its commands."""
    root = typer.Typer(
        name="millpond",
        cls=_Root,
        callback=_options,
        epilog=_EXIT_CODES,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    for app in declared(cli, "app"):
        root.add_typer(app)
    return root
