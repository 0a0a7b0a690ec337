"""The package as a user gets it: built, installed into an environment of its own, and run away from the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from millpond.errors import SetupError
from millpond_plugins.wordnet.corpus import wordnet_folder
from millpond_services.launcher.nats_server import find_nats_server
from tests.support import engines
from tests.support.engines import Engine

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv") or ROOT / ".tools/bin/uv"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment(folder, *requirements):
    """With the locked versions of whatever is asked for, so that a new release elsewhere cannot fail the test."""
    locked = folder / "locked.txt"
    locked.write_text(run(UV, "export", "--frozen", "--no-hashes", "--no-emit-project", "--no-dev", cwd=ROOT))
    run(UV, "venv", "--python", sys.executable, folder / "env")
    run(UV, "pip", "install", "--python", folder / "env", "--constraint", locked, *requirements, cwd=folder)
    return folder / "env/bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """uv builds the sdist, and the wheel from that."""
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return environment(tmp_path_factory.mktemp("wheel"), wheel)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """Of the last commit. uv brings the dependencies first, since it is much quicker at that than pip."""
    programs = environment(tmp_path_factory.mktemp("git"), "pip", "--requirement", "locked.txt")
    run(programs / "pip", "install", f"git+{ROOT.as_uri()}")
    return programs


@pytest.mark.parametrize("installed", ["from_wheel", "from_git"])
async def test_an_installed_copy_runs_the_whole_pipeline(installed, request, tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "MILLPOND", str(request.getfixturevalue(installed) / "millpond"))
    monkeypatch.chdir(tmp_path)
    with Engine(tmp_path) as engine:
        notes = [{"content": "The geese left the pond on 5 October 2026."}, {"content": "Invoices are due monthly."}]
        ingested = engine.cli("ingest", "-", "--wait", stdin="\n".join(map(json.dumps, notes)))
        assert ingested.returncode == 0, ingested.stderr
        best = json.loads(engine.cli("find", "migrating birds", "--json").stdout)["srs"][0]
        assert best["excerpt"] == notes[0]["content"]

        async with engine.client() as client:

            async def finished():
                state = await client.call("e_system", action="inspect", sr_id=best["sr_id"])
                return set(state["components"].values()) == {"done"} and state

            state = await engines.eventually(finished)
        assert {"plugin_wordnet", "plugin_chrono", "embed", "archive"} <= state["components"].keys()
        assert "goose" in state["tags"]
        assert [span["start"] for span in state["spans"]] == ["2026-10-05"]


def test_the_wheel_holds_every_data_file_and_the_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    tracked = run("git", "ls-files", "services", "plugins", cwd=ROOT).splitlines()
    assert {name.partition("/")[2] for name in tracked if "/chrono/package" not in name} <= names
    assert {f"millpond/conf/{file.name}" for file in (ROOT / "conf").glob("*.yaml")} <= names
    assert {Path(name).name for name in names if "/licenses/" in name} == {"LICENSE", "NOTICE"}
    assert not [name for name in names if "node_modules" in name]


def test_a_build_without_npm_says_what_to_install(tmp_path):
    run(UV, "venv", "--python", sys.executable, tmp_path / "env")
    run(UV, "pip", "install", "--python", tmp_path / "env", "hatchling")
    command = [tmp_path / "env/bin/hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    done = subprocess.run(command, cwd=ROOT, env={"PATH": str(tmp_path)}, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "install Node.js 26" in done.stderr
    assert not list(tmp_path.glob("*.whl"))


def test_a_missing_system_part_is_named_with_the_command_that_installs_it(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(SetupError, match="apt-get install nats-server"):
        find_nats_server()
    monkeypatch.setattr(Path, "exists", lambda _: False)
    with pytest.raises(SetupError, match="apt-get install wordnet-base"):
        wordnet_folder()
