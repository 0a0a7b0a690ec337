"""A broker with no engine on it: in a container where a Docker engine answers, and the local nats-server otherwise."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from msgspec.structs import replace

from millpond.bus.broker import Broker
from millpond.config.load import load_config
from millpond_services.launcher.nats_server import find_nats_server
from tests.support.engines import free_port, wait_listening

CLUSTER_SERVER = Path(__file__).parents[2] / ".tools/nats/nats-server"
"""New enough to replicate, which the system's may not be. `make test-cluster` puts it there."""


def _docker_answers():
    return (
        bool(shutil.which("docker"))
        and subprocess.run(["docker", "info"], capture_output=True, check=False).returncode == 0
    )


@contextlib.contextmanager
def bare_broker(folder, max_payload="16MB"):
    """Yields its URL."""
    conf = folder / "broker.conf"
    conf.write_text(f"max_payload: {max_payload}\njetstream: {{max_file_store: 100GB}}\n")
    if _docker_answers():
        from testcontainers.nats import NatsContainer

        with (
            NatsContainer("nats:2.10").with_volume_mapping(conf, "/broker.conf").with_command("-c /broker.conf") as box
        ):
            yield box.nats_uri()
        return
    port = free_port()
    conf.write_text(conf.read_text().replace("jetstream: {", f'jetstream: {{store_dir: "{folder}", '))
    command = [find_nats_server(), "-c", str(conf), "-a", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_listening(process, port)
            yield f"nats://127.0.0.1:{port}"
        finally:
            process.kill()


@contextlib.asynccontextmanager
async def connected(url, token=None, **settings):
    made = Broker(replace(load_config().settings.broker, **settings))
    try:
        await made.connect(url, token, "test")
        yield made
    finally:
        await made.nc.close()
