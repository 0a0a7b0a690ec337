"""The broker that `millpond serve` runs for itself."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import msgspec

from millpond import discovery, limits
from millpond.errors import SetupError
from millpond_services.launcher.children import Child

_SYNC_ALWAYS_SINCE = (2, 10)


def find_nats_server() -> str:
    program = shutil.which("nats-server", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin")
    if program is None:
        raise SetupError(
            "nats-server is not installed; run `apt-get install nats-server` or `brew install nats-server`"
        )
    return program


def has_room(data: Path) -> bool:
    """Enough for the broker to start on: it may delete a stream that it fails to set up."""
    return shutil.disk_usage(data).free >= limits.MIB


def broker_child(data: Path, port: int, token: str) -> Child:
    """The token goes into a private file, since any user can read a command line."""
    if not has_room(data):
        raise SetupError(f"the disk of {data} is full; free some space")
    program = find_nats_server()
    printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    version = tuple(map(int, re.findall(r"\d+", printed)[:2]))
    # Streams reserve their limits up front; the real limit is the disk.
    jetstream: dict[str, object] = {"store_dir": str(data / "nats"), "max_file_store": 2**50}
    if version >= _SYNC_ALWAYS_SINCE:
        jetstream["sync_interval"] = "always"
    options = {
        "listen": f"127.0.0.1:{port}",
        "authorization": {"token": token},
        "max_payload": 48 * limits.MIB,  # the largest capture, in base64
        # Past this the broker hangs up on the store. Nothing slows senders, so a burst of captures arrives whole.
        "max_pending": 1024 * limits.MIB,
        "write_deadline": "60s",
        "log_file": str(data / "nats.log"),
        "log_size_limit": 8 * limits.MIB,
        "jetstream": jetstream,
    }
    path = data / "nats.conf"
    discovery.write_private(path, msgspec.json.format(msgspec.json.encode(options)).decode())
    # With a thread for every core, Go spends more on looking for work than on the work.
    # The memory limit is soft: past it, Go collects sooner.
    tuning = {"GOMAXPROCS": str(max(1, (os.process_cpu_count() or 1) // 2)), "GOMEMLIMIT": "96MiB"}
    return Child("broker", [program, "--config", str(path)], tuning | dict(os.environ))
