"""The `millpond` command."""

import atexit
import gc
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import typer


def application() -> typer.Typer:
    from millpond_services.cli import root

    return root.application()


def main() -> None:
    # ONNX Runtime reports to its makers from its first import on, unless it is told not to. `doctor` imports it too.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    # A short command is mostly imports, which leave no garbage: spare it the collections, and the last one at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Prompts and scripts poll `status`, and building the argument parser would take longer than all the rest of it.
    if sys.argv[1:] in (["status"], ["status", "--json"]):
        from millpond_services.cli.status import show_status

        show_status(as_json="--json" in sys.argv)
    else:
        application()(prog_name="millpond")
