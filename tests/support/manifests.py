"""The files of deploy/, as kustomize and compose render them."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
TOOLS = ROOT / ".tools/cluster/bin"


@cache
def rendered(overlay):
    text = subprocess.check_output([TOOLS / "kustomize", "build", DEPLOY / "kubernetes/overlays" / overlay])
    return list(yaml.load_all(text, yaml.CSafeLoader))


def of_kind(overlay, *kinds):
    """By name."""
    return {each["metadata"]["name"]: each for each in rendered(overlay) if each["kind"] in kinds}


def workloads(overlay):
    return of_kind(overlay, "Deployment", "StatefulSet")


def new_secrets():
    return dict(line.split("=") for line in subprocess.check_output(DEPLOY / "make-secrets", text=True).split())


def composed(secrets):
    """Reads the file only: it needs no Docker engine. Raises `CalledProcessError` if compose refuses it."""
    command = [TOOLS / "docker-compose", "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml"]
    done = subprocess.run([*command, "config", "--format", "json"], env=secrets, capture_output=True, check=True)
    return json.loads(done.stdout)["services"]


def dashboard_queries():
    dashboard = json.loads(of_kind("full", "ConfigMap")["dashboard"]["data"]["millpond.json"])
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]


def alert_rules():
    return of_kind("full", "PrometheusRule")["millpond"]["spec"]
