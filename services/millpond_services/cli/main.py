"""The `millpond` command. Each command imports what it needs when it runs, so that all of them start quickly."""

import typer

from millpond_services.cli import engine, ingest, queries

app = typer.Typer(
    help="A self-hosted memory engine for AI agents and applications.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.add_typer(engine.app)
app.add_typer(ingest.app)
app.add_typer(queries.app)


def main() -> None:
    app(prog_name="millpond")
