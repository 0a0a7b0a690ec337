"""Against SeaweedFS on loopback. The endpoint and keys are always given, so the client looks for none elsewhere."""

import asyncio
import json
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
import zstandard
from obstore.store import S3Store

from tests.support.engines import eventually, free_port
from tests.support.memories import answers, live_a_little, lose, settled, small_engine, system

WEED = shutil.which("weed") or shutil.which("weed", path=Path(__file__).parents[3] / ".tools/seaweedfs/bin")
KEY, SECRET = "millpond-test", "millpond-test-secret"

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not WEED, reason="SeaweedFS is not installed; see seaweed.mk")]


class Seaweed:
    def __init__(self, folder):
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 16,
            "volume.max": 64,
            "volume.minFreeSpace": 0,
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        with (folder / "weed.log").open("w") as log:
            command = [WEED, "server", *(f"-{name}={value}" for name, value in options.items())]
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        self._filer, endpoint = (f"http://127.0.0.1:{ports[name]}" for name in ("filer.port", "s3.port"))
        self.env = {
            "AWS_ENDPOINT": endpoint,
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        self.bucket = S3Store(
            "memory",
            endpoint=endpoint,
            access_key_id=KEY,
            secret_access_key=SECRET,
            region="us-east-1",
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def takes_writes(self):
        make_bucket = urllib.request.Request(f"{self._filer}/buckets/memory/", method="POST")
        try:
            urllib.request.urlopen(make_bucket, timeout=5).close()
        except urllib.error.HTTPError as error:
            error.close()
        except OSError:
            return False
        try:
            self.bucket.put("probe", b"x" * 4096)
        except Exception:
            return False
        return True

    def objects(self, prefix):
        return [bytes(self.bucket.get(each["path"]).bytes()) for each in self.bucket.list(prefix).collect()]


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    server = Seaweed(tmp_path_factory.mktemp("seaweed"))
    try:
        asyncio.run(eventually(server.takes_writes, 100))
        yield server
    finally:
        server.process.kill()
        server.process.wait()


def engine_on(seaweed, folder, place):
    engine = small_engine(folder, archive=f"s3://memory/{place}/archive", snapshots=f"s3://memory/{place}/snapshots")
    engine.env = {name: value for name, value in engine.env.items() if not name.startswith("AWS_")} | seaweed.env
    return engine


async def test_erasure_snapshots_and_restore_work_on_s3(seaweed, tmp_path):
    def text():
        return b"".join(map(zstandard.decompress, seaweed.objects("one/archive")))

    with engine_on(seaweed, tmp_path / "first", "one") as engine:
        async with engine.client() as client:
            await live_a_little(client)
            record = await client.ingest("zq4471")
            await settled(client)
            assert b"zq4471" in text()
            await system(client, "erase", sr_ids=[record.sr_id], wait=True)
            assert b"zq4471" not in text()
            assert len(seaweed.objects("one/snapshots")) == 1
            before = await answers(client)
        engine.stop()
        assert not (engine.data / "archive").exists()
        lose(engine, "store")
        async with engine.start().client() as client:
            assert await answers(client) == before
        assert engine.log_events("snapshot_installed")
    heir = engine_on(seaweed, tmp_path / "heir", "one")
    heir.configure(settings={"archive": "s3://memory/one/archive"})
    with heir:
        async with heir.client() as client:
            assert await answers(client) == before


async def test_records_wait_for_a_bucket_that_refuses_and_status_says_why(seaweed, tmp_path):
    engine = engine_on(seaweed, tmp_path, "two")
    engine.start().stop()
    engine.env["AWS_SECRET_ACCESS_KEY"] = "mistyped"
    with engine:
        async with engine.client() as client:
            await client.ingest("Stored all the same")

            async def complaint():
                return (await system(client, "status"))["details"].get("archive")

            assert "s3://memory/two/archive" in (await eventually(complaint))["problem"]
            assert (await system(client, "status"))["components"]["archive"]["pending"] == 1
    engine.env |= seaweed.env
    with engine:
        async with engine.client() as client:
            assert (await settled(client))["components"]["archive"]["done"] == 1
