"""The manifests against the code, and against a real kube-apiserver with its controllers. No kubelet runs."""

import asyncio
import contextlib
import json
import re
import secrets
import subprocess

import pytest
import yaml
from prometheus_client import REGISTRY

import millpond.metrics  # noqa: F401 - importing registers them
import millpond_services.graph.health  # noqa: F401
from millpond.config.load import load_config
from millpond_services.launcher.registry import PLUGINS, SERVICES
from tests.support.engines import eventually, free_port
from tests.support.manifests import (
    DEPLOY,
    ROOT,
    TOOLS,
    alert_rules,
    composed,
    dashboard_queries,
    new_secrets,
    of_kind,
    rendered,
    workloads,
)

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(400)]

EVERYTHING = {*SERVICES, *PLUGINS, *load_config().profile.ingest}


def test_every_service_has_a_workload():
    labels = [each["spec"]["template"]["metadata"]["labels"] for each in workloads("small").values()]
    assert sorted(each["millpond/runs"] for each in labels) == sorted(EVERYTHING | {"nats"})


def test_compose_accepts_its_file_and_runs_every_service():
    commands = [each["command"] for name, each in composed(new_secrets()).items() if name != "nats"]
    names = [name for command in commands for name in " ".join(command[1:]).partition(" --name")[0].split()]
    assert sorted(names) == sorted(EVERYTHING - {"json_leaf"})


def test_no_password_has_a_default():
    assert not of_kind("full", "Secret")
    with pytest.raises(subprocess.CalledProcessError) as refused:
        composed({})
    assert b"make-secrets" in refused.value.stderr


def test_the_images_are_this_version():
    version = re.search(r'(?m)^version = "(.+)"', (ROOT / "pyproject.toml").read_text())[1]
    images = {each["spec"]["template"]["spec"]["containers"][0]["image"] for each in workloads("ha").values()}
    assert images == {each["image"] for each in composed(new_secrets()).values()}
    assert {image for image in images if not image.startswith("nats:")} == {f"millpond:{version}"}


def test_clients_may_publish_to_every_shipped_port():
    accounts = (DEPLOY / "kubernetes/base/nats/accounts.conf").read_text()
    for subject, _port in load_config().settings.graph.ports.subjects:
        assert accounts.count(f'"{subject}"') == 3


def test_alerts_and_dashboard_name_only_metrics_that_exist():
    suffixes = {"counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"]}
    known = {each.name + suffix for each in REGISTRY.collect() for suffix in suffixes.get(each.type, [""])}
    queries = [*dashboard_queries(), *(rule["expr"] for group in alert_rules()["groups"] for rule in group["rules"])]
    used = set(re.findall(r"\b(?:millpond|graph|process)_\w+", " ".join(queries)))
    assert used
    assert used <= known
    page = (ROOT / "docs/operations.md").read_text()
    assert not [each.name for each in REGISTRY.collect() if each.name.startswith("millpond_") and each.name not in page]


def test_keda_owns_the_replicas_of_what_it_scales():
    scaled = {each["spec"]["scaleTargetRef"]["name"] for each in of_kind("full", "ScaledObject").values()}
    assert scaled == {name for name, each in of_kind("full", "Deployment").items() if "replicas" not in each["spec"]}


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    etcd, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "millpond"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key", "2048"], check=True, capture_output=True)

    def kubectl(*arguments, objects=()):
        command = [TOOLS / "kubectl", "--kubeconfig=config", "--cache-dir=cache", *arguments]
        given = yaml.safe_dump_all(objects)
        return subprocess.run(command, cwd=folder, input=given, capture_output=True, text=True, check=False)

    with contextlib.ExitStack() as stack:

        def start(program, **options):
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            log = stack.enter_context((folder / f"{program}.log").open("w"))
            process = stack.enter_context(subprocess.Popen([TOOLS / program, *flags], cwd=folder, stderr=log))
            stack.callback(process.kill)

        start(
            "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )
        start(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            cert_dir=folder,
            token_auth_file="tokens",
            authorization_mode="RBAC",
            service_cluster_ip_range="10.96.0.0/24",
            service_account_issuer=cluster["server"],
            service_account_key_file="accounts.key",
            service_account_signing_key_file="accounts.key",
        )
        asyncio.run(eventually((folder / "apiserver.crt").exists, 200))
        asyncio.run(eventually(lambda: kubectl("get", "--raw=/readyz").returncode == 0, 200))
        start(
            "kube-controller-manager",
            kubeconfig="config",
            secure_port=0,
            leader_elect="false",
            controllers="deployment,replicaset,statefulset,serviceaccount,disruption",
        )
        yield kubectl


def apply(kubectl, overlay, *options):
    """KEDA's and the Prometheus operator's kinds are left out: their definitions are not here."""
    built_in = [each for each in rendered(overlay) if not re.search("keda|coreos", each["apiVersion"])]
    done = kubectl("apply", "--validate=strict", "--warnings-as-errors", *options, "-f", "-", objects=built_in)
    assert done.returncode == 0, done.stderr


async def test_every_pod_is_admitted_at_the_restricted_level(kubectl):
    def listed(kind):
        return json.loads(kubectl("get", kind, "-o", "json").stdout)["items"]

    apply(kubectl, "ha")
    wanted = sum(each["spec"].get("replicas", 1) for each in workloads("ha").values())
    await eventually(lambda: len(listed("pods")) == wanted, 120)
    # A budget whose selector matched nothing would expect no pod.
    await eventually(lambda: sorted(each["status"]["expectedPods"] for each in listed("pdb")) == [3, 3, wanted - 9])
    for overlay in ("small", "full"):
        apply(kubectl, overlay, "--dry-run=server")


async def test_a_pod_that_runs_as_root_is_refused(kubectl):
    apply(kubectl, "ha")
    await eventually(lambda: kubectl("get", "serviceaccount", "default").returncode == 0)
    spec = workloads("ha")["api"]["spec"]["template"]["spec"]

    def create(spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
        return kubectl("create", "--dry-run=server", "-f", "-", objects=[pod])

    assert create(spec).returncode == 0
    refused = create(spec | {"securityContext": spec["securityContext"] | {"runAsUser": 0}})
    assert refused.returncode != 0
    assert 'violates PodSecurity "restricted' in refused.stderr
