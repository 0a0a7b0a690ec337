import subprocess
import sys

import pytest

from millpond_services.cli.table.rows import COPY, fresh_copy

_REPORT_AT_EXIT = """
import atexit, os, sys
atexit.register(lambda: print(os.environ.get("ORT_DISABLE_TELEMETRY"), *sys.modules, file=sys.stderr))
from millpond_services.cli.main import main
main()
"""


def test_the_commands_copy_of_the_operation_table_is_up_to_date():
    is_current = COPY.read_bytes() == fresh_copy()
    assert is_current, f"{COPY.name} is stale; run `make docs`"


@pytest.mark.parametrize(
    ("arguments", "also"),
    [
        (["status"], {"structlog", "yaml", "typer"}),
        (["find", "x"], {"structlog", "yaml", "mcp"}),
        (["call", "gather", "count"], set()),
    ],
)
def test_a_command_loads_nothing_heavy_and_turns_the_runtimes_telemetry_off(engine, arguments, also):
    env = {name: value for name, value in engine.env.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", _REPORT_AT_EXIT, *arguments]
    run = subprocess.run(
        command, env=env | {"MILLPOND_NATS_URL": engine.nats_url}, capture_output=True, text=True, check=True
    )
    switch, *modules = run.stderr.splitlines()[-1].split()
    assert switch == "1"
    assert "millpond.client" in modules
    assert not {"aiohttp", "numpy", "faiss", "lmdb", *also} & set(modules)
