"""`millpond doctor`: what this machine lacks, and how the engine is doing."""

import asyncio
import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

import typer

from millpond import limits
from millpond.errors import MillpondError, SetupError, TryAgain
from millpond_services.cli.engine import Conf, Data, data_folder
from millpond_services.cli.output import counted
from millpond_services.cli.session import REFUSED, Json, print_json, print_table

app = typer.Typer()

_LOW_DISK = 1024 * limits.MIB


class Finding(NamedTuple):
    check: str
    state: Literal["ok", "warn", "fail"]
    detail: str


def _tried(check: str, attempt: Callable[[], object]) -> Finding:
    try:
        return Finding(check, "ok", str(attempt()))
    except (SetupError, OSError, ImportError) as error:
        return Finding(check, "fail", str(error))


def _installation(conf: Path | None) -> Iterator[Finding]:
    from millpond.config.load import load_config
    from millpond_services.launcher import registry
    from millpond_services.launcher.nats_server import find_nats_server

    def load(plugin: str) -> str:
        import_module(registry.PLUGINS[plugin].module).application(config.plugins[plugin])
        return "loads"

    yield _tried("nats-server", find_nats_server)
    try:
        config = load_config(conf)
    except SetupError as error:
        yield Finding("configuration", "fail", str(error))
        return
    yield Finding("configuration", "ok", f"profile {config.profile_name}, time zone {config.settings.timezone}")
    for plugin in registry.local_plugins(config):
        if plugin == "encoder":  # Loading it could start a download.
            yield _tried(plugin, lambda: f"ONNX Runtime {import_module('onnxruntime').__version__}")
        else:
            yield _tried(plugin, partial(load, plugin))


def _storage(data: Path) -> Iterator[Finding]:
    nearest = next(each for each in (data, *data.parents) if os.path.exists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield Finding("data folder", "fail", f"cannot write in {nearest}; choose another with --data")
        return
    free = shutil.disk_usage(nearest).free
    yield Finding("data folder", "warn" if free < _LOW_DISK else "ok", f"{data}, {free / 2**30:.1f} GiB free")
    if (token := data / "token").exists() and token.stat().st_mode & 0o077:
        yield Finding("token", "fail", f"other users can read it; run `chmod 600 {token}`")


async def _engine() -> list[Finding]:
    from importlib.metadata import version

    from millpond.client import Client
    from millpond.client.transports import shown

    try:
        async with Client(retries=0, timeout=10) as client:
            caller = await client.whoami()
            status = await client.status() if caller.lanes is None else None
    except MillpondError as error:
        return [Finding("engine", "warn" if isinstance(error, TryAgain) else "fail", error.message)]
    findings = [Finding("engine", "ok", f"{caller.version} at {shown(client.url)}, with {caller.access} access")]
    if caller.version != version("millpond"):
        findings.append(Finding("version", "warn", f"this command is {version('millpond')}; install the engine's"))
    if status is None:
        return findings
    if down := [name for name, plugin in status.plugins.items() if plugin.state == "down"]:
        findings.append(Finding("plugins", "fail", f"down: {', '.join(down)}; see the engine's log"))
    work = f"{counted(status.records, 'record')}, {status.pending} pending, {status.failed} failed"
    advice = "; see `millpond failures`" if status.failed else ""
    return [*findings, Finding("pipeline", "warn" if status.failed else "ok", work + advice)]


@app.command()
def doctor(data: Data = None, conf: Conf = None, as_json: Json = False) -> None:
    """Check this machine's installation and the running engine, and name the remedy for each fault."""
    folder = data_folder(data)
    findings = [*_installation(conf), *_storage(folder), *asyncio.run(_engine())]
    healthy = all(each.state != "fail" for each in findings)
    if as_json:
        print_json({"ok": healthy, "checks": [each._asdict() for each in findings]})
    else:
        print_table(list(Finding._fields), findings)
    raise typer.Exit(0 if healthy else REFUSED)
