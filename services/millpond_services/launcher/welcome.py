"""What `millpond serve` prints once it is ready."""

import shlex
import shutil
import sys
from pathlib import Path

from millpond import discovery


def welcome(http_port: int, nats_url: str, data: Path) -> str:
    command = "millpond" if shutil.which("millpond") else shlex.quote(sys.argv[0])
    url = f"http://127.0.0.1:{http_port}"
    if nats_url != f"nats://127.0.0.1:{discovery.NATS_PORT}":
        command = f"MILLPOND_URL={url} {command}"
    record = shlex.quote('{"content": "The Acme renewal was signed on 2026-10-05.", "properties": ["org:Acme"]}')
    return f"""
Millpond is ready at {url} and {nats_url.rpartition("@")[2]}, with its data in {data}.
Try these in another terminal:

  echo {record} | {command} ingest - --wait
  {command} find "when did we sign the contract?"
  {command} status

The web console opens with `{command} console`.
"""
