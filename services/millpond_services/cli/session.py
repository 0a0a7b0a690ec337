"""What the client commands share: the connection, exit codes, output and common options."""

from typing import Annotated

import typer

from millpond_services.cli.calling import REFUSED, UNAVAILABLE, reporting_refusals, with_client
from millpond_services.cli.output import plain, print_json, print_table

__all__ = [
    "REFUSED",
    "UNAVAILABLE",
    "Json",
    "Lane",
    "plain",
    "print_json",
    "print_table",
    "reporting_refusals",
    "with_client",
]

Json = Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")]
Lane = Annotated[str | None, typer.Option(help="The lane.", show_default="default")]
