"""`millpond serve` and `millpond run`."""

from pathlib import Path
from typing import Annotated

import typer

from millpond import discovery

app = typer.Typer()

Data = Annotated[
    Path | None, typer.Option(envvar="MILLPOND_DATA", help="The data folder.", show_default="~/.local/share/millpond")
]
Conf = Annotated[
    Path | None, typer.Option(envvar="MILLPOND_CONF", help="A folder of YAML files to lay over the shipped ones.")
]


def data_folder(data: Path | None) -> Path:
    return (data or discovery.default_data_folder()).absolute()


@app.command()
def serve(
    data: Data = None,
    conf: Conf = None,
    nats_port: Annotated[int, typer.Option(help="The port of the engine's own broker.")] = discovery.NATS_PORT,
    http_port: Annotated[int, typer.Option(help="The port of the HTTP API.")] = discovery.HTTP_PORT,
    nats_url: Annotated[str | None, typer.Option(help="Use this broker instead of starting one.")] = None,
) -> None:
    """Run the whole engine on this machine."""
    from millpond.config.load import load_config
    from millpond_services.launcher import serve as launcher
    from millpond_services.launcher.process import run_process

    folder = data_folder(data)
    addresses = launcher.Addresses(nats_port, http_port, nats_url)
    raise typer.Exit(run_process("serve", lambda: launcher.serve(load_config(conf), folder, addresses)))


@app.command()
def run(
    services: Annotated[list[str], typer.Argument(help="Services, components or plugins.", metavar="SERVICE...")],
    data: Data = None,
    conf: Conf = None,
    nats_url: Annotated[str, typer.Option(envvar="MILLPOND_NATS_URL")] = f"nats://127.0.0.1:{discovery.NATS_PORT}",
    name: Annotated[str | None, typer.Option(help="This process's name in its log.")] = None,
) -> None:
    """Run one service or plugin, or several in one process."""
    from millpond.config.load import load_config
    from millpond_services.launcher import run as launcher
    from millpond_services.launcher.process import run_process

    folder = data_folder(data)
    label = name or "+".join(services)
    raise typer.Exit(run_process(label, lambda: launcher.run(services, load_config(conf), folder, nats_url)))
