"""The `millpond` command."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import typer


def application() -> "typer.Typer":
    from millpond_services.cli import root

    return root.application()


def main() -> None:
    # Prompts and scripts poll `status`, and building the argument parser would take longer than all the rest of it.
    if sys.argv[1:] in (["status"], ["status", "--json"]):
        from millpond_services.cli.status import show_status

        show_status(as_json="--json" in sys.argv)
    else:
        application()(prog_name="millpond")
