"""Real engines, started as a user starts them, on free loopback ports."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import nats
import psutil
import yaml

from millpond.client import Client
from tests.support.asking import status_and_text

MILLPOND = str(Path(sys.executable).with_name("millpond"))
STORING = ["validate", "persist", "agent_properties"]
_given_ports = set()


def free_port():
    """From below the range that the kernel hands out, so that no other connection takes it during a restart."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 22_000
        if port in _given_ports:
            continue
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            _given_ports.add(port)
            return port


def wait_listening(process, port):
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert process.poll() is None
        time.sleep(0.02)


async def ignore(_error):
    """For nats-py's `error_cb`."""


def profile(*components, **fields):
    """A profiles.yaml whose default profile runs these after the first three, and no plugin for questions."""
    entry = {"ingest": [*STORING, *components], "lemmatizer": None, "timeline": None, **fields}
    return {"profiles": {"retrieval_v1": entry}}


async def eventually(check, seconds=60):
    """Polls a function, plain or async, until it returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while True:
        result = check()
        if result := await result if asyncio.iscoroutine(result) else result:
            return result
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.05)


class Engine:
    """`conf` maps a configuration file's name to its content, as in `Engine(folder, profiles=profile("archive"))`."""

    def __init__(self, folder, env=None, arguments=(), **conf):
        self.folder = Path(folder)
        self.data = self.folder / "data"
        self.conf = self.folder / "conf"
        self.log_path = self.folder / "engine.log"
        self.nats_port, self.http_port = free_port(), free_port()
        self.nats_url, self.url = f"nats://127.0.0.1:{self.nats_port}", f"http://127.0.0.1:{self.http_port}"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MILLPOND_")}
        self.env = inherited | {"XDG_STATE_HOME": str(self.folder / "state")} | (env or {})
        self.arguments = list(arguments)
        self.process = None
        self.helpers = []
        self.conf.mkdir(parents=True, exist_ok=True)
        self.configure(**conf)

    def configure(self, **conf):
        for name, content in conf.items():
            (self.conf / f"{name}.yaml").write_text(yaml.safe_dump(content))

    @property
    def token(self):
        return self.env.get("MILLPOND_TOKEN") or (self.data / "token").read_text()

    @property
    def log(self):
        return self.log_path.read_text()

    def log_events(self, name):
        lines = [json.loads(line) for line in self.log.splitlines() if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    def _spawn(self, *arguments, env=None):
        command = [MILLPOND, *arguments, "--conf", str(self.conf)]
        with self.log_path.open("ab") as log:
            return subprocess.Popen(
                command, env=self.env | (env or {}), stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )

    def launch(self):
        ports = ["--nats-port", str(self.nats_port), "--http-port", str(self.http_port)]
        self.process = self._spawn("serve", "--data", str(self.data), *ports, *self.arguments)
        return self.process

    def start(self):
        self.launch()
        return self.wait_ready()

    def refusal_to_start(self):
        """The log of a start that fails."""
        assert self.launch().wait(120) != 0
        return self.log

    def wait_ready(self):
        deadline = time.monotonic() + 150
        while not self.is_ready():
            assert self.process.poll() is None, self.log
            assert time.monotonic() < deadline, self.log
            time.sleep(0.05)
        return self

    def is_ready(self):
        try:
            return status_and_text(f"{self.url}/health", timeout=5)[0] == 200
        except OSError:
            return False

    def run_service(self, *names, data=None, env=None):
        """`millpond run` against this engine's broker. It is stopped with the engine."""
        reach = {"MILLPOND_NATS_URL": self.nats_url, **(env or {})}
        self.helpers.append(self._spawn("run", *names, "--data", str(data or self.data), env=reach))
        return self.helpers[-1]

    def children(self):
        """By the name of the process: broker, front, back, extractors or encoder."""
        found = {}
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error, IndexError):
                command = child.cmdline()
                if "--name" in command:
                    found[command[command.index("--name") + 1]] = child
                elif "nats-server" in command[0]:
                    found["broker"] = child
        return found

    def stop(self):
        for process in filter(None, [*self.helpers, self.process]):
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
                process.wait()
        self.helpers = []

    def kill_all(self):
        """SIGKILL for the supervisor and every child at once."""
        children = list(self.children().values())
        self.process.kill()
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.send_signal(signal.SIGKILL)
        self.process.wait()
        while not all(map(has_ended, children)):
            time.sleep(0.01)

    def client(self, http=False, **options):
        return Client(self.url if http else self.nats_url, **{"token": self.token, **options})

    @contextlib.asynccontextmanager
    async def nats(self):
        connection = await nats.connect(self.nats_url, token=self.token, error_cb=ignore, reconnect_time_wait=0.1)
        try:
            yield connection
        finally:
            await connection.close()

    def cli(self, *arguments, stdin=None, env=None):
        """Runs a client command, which has to find the token by itself."""
        env = self.env | {"MILLPOND_NATS_URL": self.nats_url} | (env or {})
        command = [MILLPOND, *map(str, arguments)]
        return subprocess.run(command, env=env, input=stdin or "", capture_output=True, text=True, check=False)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True
