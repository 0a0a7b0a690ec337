"""Runs the containers of the manifests as local processes, with their own commands, environment and configuration.

Only what a kubelet and the image would supply is changed. Each pod gets a loopback address of its own, which stands
for 0.0.0.0 and for its host names, so ports stay as they are; each mount becomes a folder; the programs are this
machine's.
"""

import asyncio
import contextlib
import os
import re
import secrets
import subprocess
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

from tests.support.brokers import CLUSTER_SERVER
from tests.support.engines import MILLPOND, eventually
from tests.support.manifests import DEPLOY, composed, of_kind, workloads
from tests.support.seaweed import Seaweed

# Where this machine keeps the models and WordNet.
_INHERITED = re.compile(r"PATH|HOME|HF_.*|XDG_CACHE_HOME|MILLPOND_CACHE|WNSEARCHDIR|SSL_CERT_.*|.*_CA_BUNDLE")


@dataclass
class Pod:
    name: str
    hosts: list[str]
    command: list[str]
    env: dict[str, str]
    mounts: dict[str, dict[str, str] | str]
    """From a path to its files, or to the name of a volume."""
    probes: dict[str, str] = field(default_factory=dict)
    """From a kind of probe to its port and path."""
    address: str = ""
    process: subprocess.Popen | None = None


def _expand(text, env):
    return re.sub(r"\$\((\w+)\)", lambda match: env[match[1]], text)


def _environment(container, name, labels, secrets_by_name):
    env = {}
    for source in (each["secretRef"] for each in container.get("envFrom", ())):
        env |= secrets_by_name.get(source["name"], {}) if source.get("optional") else secrets_by_name[source["name"]]
    fields = {"metadata.name": name} | {f"metadata.labels['{label}']": value for label, value in labels.items()}
    for variable in container["env"]:
        match variable.get("valueFrom"):
            case None:
                value = _expand(variable["value"], env)
            case {"secretKeyRef": secret}:
                value = secrets_by_name[secret["name"]][secret["key"]]
            case {"fieldRef": {"fieldPath": path}}:
                value = fields[path]
            case other:
                kind, resource = other["resourceFieldRef"]["resource"].split(".")
                value = container["resources"][kind][resource]
        env[variable["name"]] = value
    return env


def kubernetes_pods(overlay, secrets_by_name):
    """Every replica of a StatefulSet, and one of each Deployment that has any."""
    maps = of_kind(overlay, "ConfigMap")
    routed = {name: each["spec"] for name, each in of_kind(overlay, "Service").items()}
    for workload, each in workloads(overlay).items():
        spec, replicas = each["spec"]["template"]["spec"], each["spec"].get("replicas", 1)
        labels, [container] = each["spec"]["template"]["metadata"]["labels"], spec["containers"]
        files = {one["name"]: maps[one["configMap"]["name"]]["data"] for one in spec["volumes"] if "configMap" in one}
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        gets = {kind: container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")}
        services = [host for host, to in routed.items() if to.get("selector", {"": ""}).items() <= labels.items()]
        for index in range(replicas if each["kind"] == "StatefulSet" else min(1, replicas)):
            name = f"{workload}-{index}"
            env = _environment(container, name, labels, secrets_by_name)
            yield Pod(
                name,
                [*services, *(f"{name}.{host}" for host in services if host == each["spec"].get("serviceName"))],
                [_expand(word, env) for word in container["command"]],
                env,
                {
                    mount["mountPath"]: files.get(mount["name"], f"{mount['name']}-{name}")
                    for mount in container["volumeMounts"]
                },
                {kind: f"{ports[get['port']]}{get['path']}" for kind, get in gets.items()},
            )


def compose_pods(values):
    image = dict(re.findall(r"(MILLPOND_(?:DATA|HOST|MONITOR_PORT))=(\S+)", (DEPLOY / "Dockerfile").read_text()))
    for name, each in composed(values).items():
        mounts = {
            volume["target"]: volume["source"]
            if volume["type"] == "volume"
            else {path.name: path.read_text() for path in Path(volume["source"]).iterdir()}
            for volume in each.get("volumes", ())
        }
        if name == "nats":
            yield Pod(name, [name], each["command"], each["environment"], mounts)
        else:
            probe = re.search(r"127\.0\.0\.1:([^']+)", each["healthcheck"]["test"][-1])[1]
            env = image | each.get("environment", {})
            yield Pod(name, [name], ["millpond", *each["command"]], env, mounts, {"readiness": probe})


@contextlib.contextmanager
def object_store(folder):
    """S3 on loopback, with the bucket `memory`."""
    server = Seaweed(Path(folder))
    with server.process, contextlib.ExitStack() as stack:
        stack.callback(server.process.kill)
        asyncio.run(eventually(server.takes_writes, 100))
        yield server


class Pods:
    def __init__(self, folder, pods, bucket=""):
        self.folder, self._bucket = Path(folder), bucket
        self.pods = {pod.name: pod for pod in pods}
        network = f"127.{64 + secrets.randbelow(64)}.{secrets.randbelow(256)}"
        for number, pod in enumerate(self.pods.values(), 1):
            pod.address = f"{network}.{number}"
        self.hosts = {host: pod.address for pod in reversed(self.pods.values()) for host in pod.hosts}
        self._nobody = f"{network}.254"

    def start(self, name):
        pod, home = self.pods[name], self.folder / name
        places = {
            path: self.folder / "volumes" / held if isinstance(held, str) else home / path[1:]
            for path, held in pod.mounts.items()
        }
        places.setdefault("/var/lib/millpond", home / "data")

        def local(text):
            text = re.sub("|".join(places), lambda match: str(places[match[0]]), text)
            text = re.sub(
                r"(?<=[/@])([a-z][\w.-]*)(?=:\d{4})", lambda match: self.hosts.get(match[0], self._nobody), text
            )
            return text.replace("0.0.0.0", pod.address).replace("YOUR_BUCKET", self._bucket)

        home.mkdir(parents=True, exist_ok=True)
        for path, held in pod.mounts.items():
            places[path].mkdir(parents=True, exist_ok=True)
            for file, text in () if isinstance(held, str) else held.items():
                (places[path] / file).write_text(local(text))
        env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        # A pod that lacked its S3 keys would otherwise ask the cloud's metadata service for some.
        env |= {"AWS_METADATA_ENDPOINT": f"http://{pod.address}:1", "XDG_STATE_HOME": str(home)}
        env |= {name: local(value) for name, value in pod.env.items()}
        program = {"millpond": MILLPOND, "nats-server": CLUSTER_SERVER}[pod.command[0]]
        with (home / "log").open("ab") as log:
            pod.process = subprocess.Popen(
                [program, *map(local, pod.command[1:])], env=env, cwd=home, stdout=log, stderr=log
            )

    def log(self, name):
        return (self.folder / name / "log").read_text()

    def passes(self, name, probe):
        pod = self.pods[name]
        assert pod.process.poll() is None, self.log(name)
        if probe not in pod.probes:
            return True
        port, _, path = pod.probes[probe].partition("/")
        with contextlib.suppress(OSError), contextlib.closing(HTTPConnection(pod.address, int(port), 5)) as http:
            http.request("GET", f"/{path}")
            with http.getresponse() as response:
                return response.status == 200
        return False

    async def until(self, probe, names=None):
        for name in names or self.pods:
            try:
                await eventually(lambda name=name: self.passes(name, probe), 240)
            except AssertionError as error:
                raise AssertionError(f"{name} never passed its {probe} probe:\n{self.log(name)}") from error

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in filter(None, (pod.process for pod in self.pods.values())):
            process.kill()
            process.wait()
