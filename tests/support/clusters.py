"""Brokers and `millpond run` processes on loopback, each of which a test can kill, freeze or cut off."""

import asyncio
import contextlib
import json
import os
import secrets
import signal
import socket
import subprocess
from itertools import permutations
from pathlib import Path

import aiohttp
import nats
import yaml

from millpond.client import Client
from millpond_services.launcher.nats_server import find_nats_server
from tests.support.brokers import CLUSTER_SERVER
from tests.support.engines import MILLPOND, eventually, free_port, ignore
from tests.support.links import Link

PATIENCE = 120
"""Seconds for anything that must happen at all. How soon it happens is for the benchmarks."""


class Member:
    """One process, which keeps its ports and folder from one start to the next."""

    def __init__(self, name, folder, command, env, ready_url):
        self.name, self.folder, self.ready_url = name, folder, ready_url
        self._command, self._env = command, env
        self._log = folder.with_name(f"{name}.log")
        self.process = None

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    async def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        await eventually(lambda: self.process.poll() is not None, PATIENCE)
        return self.process.returncode


class Cluster:
    """Nothing runs until it is started. `conf` is as for `Engine`. Every route between two brokers is a `Link`."""

    def __init__(self, folder, brokers=3, server=None, **conf):
        self._server = server or (CLUSTER_SERVER if brokers > 1 else find_nats_server())
        self.folder = Path(folder)
        self.token = "t" + secrets.token_hex(12)
        self.members = {}
        self._stack = contextlib.AsyncExitStack()
        self._ports = [free_port() for _ in range(brokers)]
        self._route_ports = [free_port() for _ in range(brokers)]
        self.nats_url = ",".join(f"nats://127.0.0.1:{port}" for port in self._ports)
        self.links = {pair: Link(self._route_ports[pair[1]]) for pair in permutations(range(brokers), 2)}
        # Brokers tell each other of this port, which refuses them, so that they meet through the links alone.
        self._nowhere = self._stack.enter_context(socket.socket())
        self._nowhere.bind(("127.0.0.1", 0))
        settings = conf.pop("settings", {})
        shared = {name: str(self.folder / name) for name in ("archive", "snapshots")}
        self._conf = conf | {"settings": shared | settings}
        self._conf["settings"]["broker"] = {"replicas": brokers, **settings.get("broker", {})}
        self.folder.mkdir(parents=True, exist_ok=True)
        self.brokers = [self._broker(number) for number in range(brokers)]

    def _broker(self, number):
        name, monitor = f"broker-{number}", free_port()
        options = {
            "server_name": name,
            "listen": f"127.0.0.1:{self._ports[number]}",
            "http": f"127.0.0.1:{monitor}",
            "authorization": {"token": self.token},
            "max_payload": 16 * 2**20,
            "ping_interval": "2s",
            "ping_max": 3,
            "jetstream": {"store_dir": str(self.folder / name), "max_file_store": 2**40},
        }
        if routes := [f"nats://127.0.0.1:{link.port}" for pair, link in self.links.items() if pair[0] == number]:
            options["cluster"] = {
                "name": "pond",
                "listen": f"127.0.0.1:{self._route_ports[number]}",
                "advertise": f"127.0.0.1:{self._nowhere.getsockname()[1]}",
                "routes": routes,
            }
        (conf := self.folder / f"{name}.conf").write_text(json.dumps(options, indent=1))
        command, ready = [self._server, "-c", str(conf)], f"http://127.0.0.1:{monitor}/healthz?js-server-only=true"
        self.members[name] = Member(name, self.folder / name, command, {"GOMAXPROCS": "1"}, ready)
        return self.members[name]

    def add(self, name, *services, env=None, **conf):
        """A process that will run these services. `conf` replaces files of the cluster's, for this one alone."""
        (folder := self.folder / f"{name}.conf").mkdir()
        for file, content in (self._conf | conf).items():
            (folder / f"{file}.yaml").write_text(yaml.safe_dump(content))
        monitor = free_port()
        own = {"MILLPOND_TOKEN": self.token, "MILLPOND_NATS_URL": self.nats_url, "MILLPOND_MONITOR_PORT": str(monitor)}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MILLPOND_")}
        command = [MILLPOND, "run", *services, "--name", name, "--data", str(self.folder / name), "--conf", str(folder)]
        ready = f"http://127.0.0.1:{monitor}/ready"
        self.members[name] = Member(name, self.folder / name, command, inherited | own | (env or {}), ready)
        return self.members[name]

    def named(self, kind):
        return [member for name, member in self.members.items() if name.startswith(kind)]

    async def status_of(self, url):
        """The HTTP status, or None if nothing answers."""
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            async with self._http.get(url) as response:
                return response.status
        return None

    async def ready(self, *members):
        for member in members or self.members.values():

            async def answers(member=member):
                assert member.process.poll() is None, f"{member.name} ended:\n{member.log[-3000:]}"
                return await self.status_of(member.ready_url) == 200

            await eventually(answers, PATIENCE)

    async def replicated(self):
        """Waits until each stream has had a leader with every other copy up to date."""
        async with self.nats() as connection:
            for name in (await _ask(connection, "STREAM.NAMES"))["streams"]:

                async def current(name=name):
                    group = (await _ask(connection, f"STREAM.INFO.{name}"))["cluster"]
                    return group.get("leader") and all(each["current"] for each in group.get("replicas", ()))

                await eventually(current, PATIENCE)

    async def start(self, *members):
        for member in members or self.members.values():
            member.start()
        await self.ready(*members)

    def isolate(self, broker):
        for pair, link in self.links.items():
            if self.brokers.index(broker) in pair:
                link.up.clear()

    def rejoin(self):
        for link in self.links.values():
            link.up.set()

    def client(self, url=None, **options):
        return Client(url or self.nats_url, token=self.token, **options)

    @contextlib.asynccontextmanager
    async def nats(self):
        connection = await nats.connect(
            self.nats_url.split(","),
            token=self.token,
            error_cb=ignore,
            reconnect_time_wait=0.1,
            max_reconnect_attempts=-1,
            ping_interval=2,
        )
        try:
            yield connection
        finally:
            with contextlib.suppress(OSError):
                await connection.close()

    async def jetstream(self, path):
        async with self.nats() as connection:
            return await _ask(connection, path)

    async def messages(self, stream):
        found, seq = [], 0
        async with self.nats() as connection:
            last = (await _ask(connection, f"STREAM.INFO.{stream}"))["state"]["last_seq"]
            while seq < last:
                answer = await _ask(connection, f"STREAM.MSG.GET.{stream}", {"seq": seq + 1, "next_by_subj": ">"})
                found.append(answer["message"])
                seq = found[-1]["seq"]
        return found

    async def leader(self, stream):
        async def elected():
            return (await self.jetstream(f"STREAM.INFO.{stream}"))["cluster"].get("leader")

        return self.members[await eventually(elected, PATIENCE)]

    async def __aenter__(self):
        self._http = await self._stack.enter_async_context(
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(5), connector=aiohttp.TCPConnector(force_close=True))
        )
        for link in self.links.values():
            await self._stack.enter_async_context(link)
        return self

    async def __aexit__(self, *_):
        for member in self.members.values():
            member.kill()
        await self._stack.aclose()
        await asyncio.sleep(0)


async def _ask(connection, path, body=None):
    """The answer of JetStream's API, once it has one that is no error."""

    async def answered():
        with contextlib.suppress(nats.errors.Error):
            reply = await connection.request(f"$JS.API.{path}", json.dumps(body).encode() if body else b"", 2)
            return "error" not in (answer := json.loads(reply.data)) and answer

    return await eventually(answered, PATIENCE)
