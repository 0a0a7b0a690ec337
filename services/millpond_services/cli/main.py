"""The `millpond` command. Each command imports what it needs when it runs, so that all of them start quickly."""

import typer

from millpond_services import cli
from millpond_services.discover import declared


def application() -> typer.Typer:
    """Every file of this package that has an `app` adds its commands."""
    root = typer.Typer(
        help="A self-hosted memory engine for AI agents and applications.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    for app in declared(cli, "app"):
        root.add_typer(app)
    return root


def main() -> None:
    application()(prog_name="millpond")
