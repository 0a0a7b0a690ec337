import signal
import socket
import stat
import subprocess

import pytest

from millpond.errors import MillpondError
from tests.support.brokers import bare_broker
from tests.support.engines import Engine, eventually, has_ended, profile


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
async def test_a_signal_leaves_no_orphan(tmp_path, number):
    with Engine(tmp_path, profiles=profile("archive")) as engine:
        children = engine.children()
        assert {"broker", "front", "back"} <= set(children)
        engine.process.send_signal(number)
        assert engine.process.wait(60) == (-number if number == signal.SIGKILL else 0)
        await eventually(lambda: all(map(has_ended, children.values())))


def test_a_second_engine_on_the_same_folder_is_refused(engine, tmp_path):
    second = Engine(tmp_path)
    second.data = engine.data
    assert "another engine is already using" in second.refusal_to_start()
    assert engine.is_ready()


def test_a_port_in_use_is_named(tmp_path):
    engine = Engine(tmp_path)
    with socket.create_server(("127.0.0.1", engine.nats_port)):
        assert f"cannot listen on 127.0.0.1:{engine.nats_port}" in engine.refusal_to_start()


def test_an_unknown_plugin_type_stops_start_up(tmp_path):
    engine = Engine(tmp_path, plugins={"plugins": {"chrono": {"type": "summarize"}}})
    assert "plugins.yaml: plugins.chrono" in engine.refusal_to_start()


def test_a_model_that_cannot_be_loaded_stops_start_up(tmp_path):
    engine = Engine(tmp_path, plugins={"plugins": {"embed": {"model": str(tmp_path)}}}, profiles=profile("embed"))
    assert "has no config.json" in engine.refusal_to_start()


async def test_the_token_is_private_and_the_broker_asks_for_it(engine):
    assert stat.S_IMODE((engine.data / "token").stat().st_mode) == 0o600
    assert all(engine.token not in " ".join(child.cmdline()) for child in engine.children().values())
    with pytest.raises(MillpondError, match="refused the token"):
        async with engine.client(token="wrong"):
            pass


async def test_the_commands_that_it_prints_work(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        await eventually(lambda: "Try these" in engine.log)
        commands = [line.strip() for line in engine.log.splitlines() if line.startswith("  ")]
        outputs = [subprocess.check_output(each, shell=True, env=engine.env, text=True) for each in commands]
    assert len(commands) == 3
    assert "The Acme renewal" in outputs[1]
    assert "1 record," in outputs[2]


async def test_it_runs_on_an_outside_broker(tmp_path):
    with bare_broker(tmp_path) as url, Engine(tmp_path, arguments=["--nats-url", url], profiles=profile()) as engine:
        assert "broker" not in engine.children()
        async with engine.client(http=True) as client:
            written = await client.ingest("On someone else's broker.")
            assert (await client.find("broker")).srs[0].sr_id == written.sr_id
