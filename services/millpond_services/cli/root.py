"""The tree of commands. Each imports what it needs when it runs, so that all of them start quickly."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from millpond_services import cli
from millpond_services.cli.table.tree import Lazy, top_commands
from millpond_services.discover import declared

_EXIT_CODES = "Exit codes: 0 done; 1 refused, or done only in part; 2 bad usage; 3 the engine is away or full."


class _Root(TyperGroup):
    """Adds the commands made from the operation table. One that is written by hand wins over its namesake."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        made = {name: build for name, build in top_commands().items() if name not in self.commands}
        self.commands = Lazy({**self.commands, **made})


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
