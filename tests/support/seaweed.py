"""SeaweedFS on loopback, with the bucket `memory`. Clients get an endpoint and keys, and look for none elsewhere."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from obstore.store import S3Store

from tests.support.asking import status_and_text
from tests.support.engines import free_port

_TOOLS = [str(Path(__file__).parents[2] / ".tools" / name / "bin") for name in ("seaweedfs", "cluster")]
WEED = shutil.which("weed", path=os.pathsep.join([os.environ.get("PATH", ""), *_TOOLS]))
KEY, SECRET = "millpond-test", "millpond-test-secret"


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
        try:
            status_and_text(f"{self._filer}/buckets/memory/", method="POST", timeout=5)
        except OSError:
            return False
        try:
            self.bucket.put("probe", b"x" * 4096)
        except Exception:
            return False
        return True

    def objects(self, prefix):
        return [bytes(self.bucket.get(each["path"]).bytes()) for each in self.bucket.list(prefix).collect()]
