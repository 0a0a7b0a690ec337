import asyncio
import base64
import binascii
import contextlib
import hashlib
import json
import os
import subprocess

import nats
import nkeys
import pytest

from millpond.bus import fitness
from millpond.errors import SetupError, TryAgain
from millpond_services.launcher.nats_server import find_nats_server
from tests.support.brokers import connected
from tests.support.engines import Engine, eventually, free_port, profile

ROOMY = 'max_payload: 16MB\njetstream: {store_dir: ".", max_file_store: 100GB}\n'
USER = {"MILLPOND_NATS_USER": "engine", "MILLPOND_NATS_PASSWORD": "pond-secret"}
ONE_USER = 'authorization {users: [{user: engine, password: "pond-secret", %s}]}'


@contextlib.asynccontextmanager
async def broker(folder, conf):
    port, log = free_port(), folder / "broker.log"
    (folder / "broker.conf").write_text(conf)
    log.touch()
    command = [find_nats_server(), "-c", "broker.conf", "-a", "127.0.0.1", "-p", str(port), "-l", log]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            await eventually(lambda: "Server is ready" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield f"nats://127.0.0.1:{port}"
        finally:
            process.kill()


def engine_on(url, folder, env=None, **conf):
    engine = Engine(folder, env, ["--nats-url", url], profiles=profile(), **conf)
    engine.nats_url = url
    return engine


def refusal(engine):
    try:
        assert engine.run_service("validate").wait(100) == 78, engine.log
    finally:
        engine.stop()
    return engine.log


def remembers(engine, text):
    """Through the command line. Returns all that the engine then finds."""
    written = engine.cli("ingest", "-", "--wait", stdin=json.dumps({"content": f"pond {text}"}))
    assert written.returncode == 0, written.stderr
    return [each["excerpt"] for each in json.loads(engine.cli("find", "pond", "--json").stdout)["srs"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("conf", "settings", "remedy"),
    [
        ("max_payload: 16MB", {}, "add `jetstream {}`"),
        (ROOMY.replace("16MB", "1MB"), {}, "set `max_payload"),
        (ROOMY.replace("100GB", "500MB"), {}, "raise the broker's `max_file_store`"),
        (ROOMY, {"replicas": 3}, "`broker.replicas: 3` needs a cluster"),
        (ROOMY + 'accounts {A {users: [{user: engine, password: "pond-secret"}]}}', {}, "add `jetstream: enabled`"),
        (ROOMY + ONE_USER % 'permissions: {publish: ["millpond.>"]}', {}, 'denies this user publish to "$js.api.info"'),
        (ROOMY + ONE_USER % 'permissions: {subscribe: ["_INBOX.>"]}', {}, "denies this user subscription"),
        (ROOMY + ONE_USER.replace("pond-", "other-") % "", {}, "refused the token or password"),
    ],
    ids=["off", "payload", "storage", "replicas", "account", "publish", "subscribe", "password"],
)
async def test_an_unfit_broker_stops_start_up_with_the_remedy(tmp_path, conf, settings, remedy):
    async with broker(tmp_path, conf) as url:
        log = refusal(engine_on(url, tmp_path, USER, settings={"broker": settings}))
    assert remedy in log
    assert "pond-secret" not in log


@pytest.mark.parametrize(
    ("greeting", "replicas", "remedy"),
    [
        ({"version": "2.8.4"}, 1, "upgrade to 2.9.10"),
        ({"version": "2.9.10", "cluster": "pond"}, 3, "2.9.10 can lose .* upgrade every server to 2.10.27"),
        ({"version": "2.10.26", "cluster": "pond"}, 2, "or set `broker.replicas: 1`"),
    ],
)
async def test_an_old_server_is_named(greeting, replicas, remedy):
    async def greet(reader, writer):
        with contextlib.closing(writer):
            writer.write(b"INFO %b\r\n" % json.dumps(greeting | {"max_payload": 2**26}).encode())
            await reader.readuntil(b"PING\r\n")
            writer.write(b"PONG\r\n")
            await reader.read()

    async with await asyncio.start_server(greet, "127.0.0.1", port := free_port()):
        with pytest.raises(SetupError, match=remedy):
            async with connected(f"nats://127.0.0.1:{port}", replicas=replicas) as old:
                await fitness.check_broker(old)


async def test_a_request_fails_as_soon_as_its_connection_is_lost(tmp_path):
    async with broker(tmp_path, ROOMY) as url, connected(url) as caller:
        with pytest.raises(TryAgain, match="NoResponders"):
            await caller.request("nobody", b"", 3600)
        silent = await caller.nc.subscribe("silent")
        asking = asyncio.create_task(caller.request("silent", b"", 3600))
        await silent.next_msg(60)
        await caller.nc.force_reconnect()
        with pytest.raises(TryAgain, match="Reconnecting"):
            await asking


@pytest.mark.slow
async def test_two_engines_share_a_broker_under_their_prefixes(tmp_path):
    def engine(url, prefix):
        env = {"MILLPOND_NATS_TOKEN": "shared", "MILLPOND_PREFIX": prefix}
        ports = {"inputs": [], "outputs": []}
        settings = {"broker": {"prefix": prefix, "feed_days": 2}, "graph": {"ports": ports}}
        return engine_on(url, tmp_path / prefix, env, settings=settings)

    async with broker(tmp_path, ROOMY + "authorization {token: shared}") as url:
        with engine(url, "north") as north, engine(url, "south") as south:
            assert remembers(north, "pike") == ["pond pike"]
            assert remembers(south, "carp") == ["pond carp"]
            async with await nats.connect(url, token="shared") as nc:
                made = {each.config.name: each.config for each in await nc.jsm().streams_info()}
    assert {name.partition("_")[0] for name in made} == {"NORTH", "SOUTH"}
    assert made["NORTH_EVENTS"].max_age == 2 * 86_400


@pytest.mark.slow
async def test_mutual_tls_and_a_password_from_a_file(tmp_path):
    for name in ("server", "client"):
        request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*request.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "password").write_text("pond-secret\r\n")
    files = {"CA": "server.pem", "CERT": "client.pem", "KEY": "client.key", "PASSWORD_FILE": "password"}
    env = {f"MILLPOND_NATS_{name}": str(tmp_path / file) for name, file in files.items()}
    env["MILLPOND_NATS_USER"] = "engine"
    tls = "\ntls {cert_file: server.pem, key_file: server.key, ca_file: client.pem, verify: true, timeout: 20}"
    subjects = '["millpond.>", "$JS.>", "$KV.>", "$SRV.>", "*.*.entity"]'
    least = f"permissions: {{publish: {subjects}, subscribe: {subjects}}}"
    async with broker(tmp_path, ROOMY + ONE_USER % least + tls) as url:
        with engine_on(url, tmp_path / "good", env) as engine:
            assert remembers(engine, "tench") == ["pond tench"]
            assert not engine.log_events("broker_denied")
            assert "MILLPOND_NATS_CA" in engine.cli("status", env={"MILLPOND_NATS_CA": ""}).stderr
        assert "MILLPOND_NATS_CA" in refusal(engine_on(url, tmp_path / "untrusting", env | {"MILLPOND_NATS_CA": ""}))
        unnamed = env | {"MILLPOND_NATS_CERT": "", "MILLPOND_NATS_KEY": ""}
        assert "MILLPOND_NATS_CERT" in refusal(engine_on(url, tmp_path / "unnamed", unnamed))


class Signer:
    """An operator, an account or a user, as `nsc` would make it."""

    def __init__(self, role):
        raw = bytes([nkeys.PREFIX_BYTE_SEED | role >> 5, (role & 31) << 3]) + os.urandom(32)
        self.seed = base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).rstrip(b"=")
        self.pair = nkeys.from_seed(bytearray(self.seed))
        self.name = self.pair.public_key.decode()

    def vouch(self, other, **claims):
        def part(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        body = {"iss": self.name, "sub": other.name, "iat": 1, "nats": claims | {"version": 2}}
        body["jti"] = hashlib.sha256(repr(body).encode()).hexdigest()
        signed = b".".join(part(json.dumps(each).encode()) for each in ({"typ": "JWT", "alg": "ed25519-nkey"}, body))
        return (signed + b"." + part(self.pair.sign(signed))).decode()


@pytest.mark.slow
async def test_a_creds_file(tmp_path):
    operator, user = Signer(nkeys.PREFIX_BYTE_OPERATOR), Signer(nkeys.PREFIX_BYTE_USER)
    system, account = Signer(nkeys.PREFIX_BYTE_ACCOUNT), Signer(nkeys.PREFIX_BYTE_ACCOUNT)
    free = dict.fromkeys(["subs", "data", "payload"], -1)
    limits = free | dict.fromkeys(["conn", "mem_storage", "disk_storage", "streams", "consumer"], -1)
    accounts = {
        system.name: operator.vouch(system, type="account"),
        account.name: operator.vouch(account, type="account", limits=limits),
    }
    (tmp_path / "operator.jwt").write_text(operator.vouch(operator, type="operator"))
    (tmp_path / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{account.vouch(user, type='user', **free)}\n------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n"
    )
    conf = f"operator: operator.jwt\nsystem_account: {system.name}\nresolver: MEMORY\n"
    async with broker(tmp_path, f"{ROOMY}{conf}resolver_preload: {json.dumps(accounts)}") as url:
        with engine_on(url, tmp_path, {"MILLPOND_NATS_CREDS": str(tmp_path / "user.creds")}) as engine:
            assert remembers(engine, "roach") == ["pond roach"]
