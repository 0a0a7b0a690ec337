import json
from importlib.metadata import version

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from millpond_services.api.operations import OPERATIONS
from millpond_services.api.schemas import fields_of
from millpond_services.cli.main import application
from tests.support.engines import free_port


@pytest.fixture(scope="module")
def root():
    return get_command(application())


@pytest.fixture
def run(engine):
    """In this process, which spares each command the import of the operation table."""
    app = application()

    def invoke(*arguments, code=0, stdin=None, **env):
        env = {"MILLPOND_NATS_URL": engine.nats_url, "MILLPOND_URL": None, "MILLPOND_TOKEN": engine.token} | env
        result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, env=env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke


def test_every_field_of_every_action_has_an_option(root):
    call = root.get_command(None, "call")
    for operation in OPERATIONS.values():
        group = call.commands[operation.short_name]
        for action in operation.actions:
            command = group.commands[action.name.replace("_", "-")] if len(operation.actions) > 1 else group
            flags = [flag for each in command.params for flag in each.opts if flag.startswith("--")]
            assert len(flags) == len(set(flags))
            assert {f"--{name.replace('_', '-')}" for name in [*fields_of(action), "json"]} <= set(flags)


def test_a_record_is_written_changed_read_and_deleted(run, lane):
    content = "First line\n\x1b[2J[bold]second"
    written = run("call", "ingest", "--content", content, "--property", "a:1,2", "--lane", lane, "--json")
    shown = run("read", written["sr_id"])
    assert "a:1,2" in shown
    assert "    First line\n     [2J[bold]second" in shown
    assert run("update", written["sr_id"], "--content", "42", "--expected-version", 0, "--json")["version"] == 1
    assert run("update", written["sr_id"], "--content", "x", "--expected-version", 0, "--json", code=1)["error"]
    assert run("count", "--lane", lane, "--lane", f"{lane}-2") == "total: 1\n"
    assert run("audit", "trace", "--sr-id", written["sr_id"]).split()[:2] == ["seq", "event_type"]
    assert run("delete", "--lane", lane, "--all") == "count: 1\n"
    assert "not found" in run("read", written["sr_id"], code=1)


def test_a_body_comes_from_standard_input_and_all_pages_are_followed(run, lane):
    body = json.dumps({"records": [{"content": f"Note {number}"} for number in range(5)] + [{}]})
    assert "`content`" in run("call", "ingest", "--body", "-", "--lane", lane, stdin=body, code=1)
    assert "--all-pages" in run("call", "timeline", "list", "--lane", lane, "--page-size", 2)
    assert run("call", "timeline", "list", "--lane", lane, "--page-size", 2, "--all-pages").count("Note") == 5


def test_a_timeline_says_which_window_and_which_time_it_used(engine, lane):
    told = engine.cli("timeline", "what did we discuss in May 2020", "--lane", lane).stderr
    assert "from 2020-05-01 before 2020-06-01, by time of ingest" in told


def test_a_key_made_here_works_here(run, engine, lane):
    key = run("key", "create", "--lane", lane, "--access", "write", "--json")["key"]
    as_key = {"MILLPOND_TOKEN": key, "MILLPOND_URL": engine.url}
    assert run("whoami", "--json", **as_key)["lanes"] == [lane]
    assert "MILLPOND_URL" in run("whoami", code=1, MILLPOND_TOKEN=key)
    run("key", "revoke", key)
    assert "revoked" in run("whoami", code=1, **as_key)


def test_exit_codes_tell_bad_usage_from_a_refusal_and_an_absent_engine(run):
    assert "Did you mean 'lanes'" in run("lanez", code=2)
    run("key", "create", "--access", "root", code=2)
    assert "`sr_id`" in run("inspect", "nonsense", code=1)
    assert "valid JSON" in run("call", "ingest", "--record", "{", code=1)
    assert "millpond serve" in run("status", code=3, MILLPOND_NATS_URL=f"nats://127.0.0.1:{free_port()}")
    assert run("--version") == f"millpond {version('millpond')}\n"


def test_the_shell_completes_generated_commands(engine):
    asked = {"_MILLPOND_COMPLETE": "complete_bash", "COMP_WORDS": "millpond key create --acc", "COMP_CWORD": "3"}
    assert engine.cli(env=asked).stdout.split() == ["--access"]


@pytest.mark.slow
def test_doctor_passes_a_sound_machine_and_names_each_remedy_on_a_faulty_one(engine, tmp_path):
    sound = engine.cli("doctor", "--data", engine.data, "--json")
    assert sound.returncode == 0, sound.stdout
    assert {"nats-server", "wordnet", "engine", "pipeline"} <= {c["check"] for c in json.loads(sound.stdout)["checks"]}
    (tmp_path / "settings.yaml").write_text("timezone: Mars/Olympus")
    (tmp_path / "token").touch()
    (tmp_path / "token").chmod(0o644)
    faulty = engine.cli("doctor", "--data", tmp_path, "--conf", tmp_path, env={"MILLPOND_TOKEN": "wrong"})
    assert faulty.returncode == 1
    assert all(part in faulty.stdout for part in ("settings.yaml", "chmod 600", "MILLPOND_TOKEN"))
