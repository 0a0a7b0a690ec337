import re
import tomllib
from pathlib import Path

import yaml

from millpond_services.capture.parsing import Parsing
from millpond_services.capture.processors.base import Captured
from tests.support.captures import entries, light_engine
from tests.support.engines import eventually
from tests.support.extensions import install

PAGE = Path(__file__).parents[3] / "docs" / "extending.md"

UNRULY = """
import os, time
from millpond.wire.ingest import NewRecord

def process(captured):
    print("chatter on standard output")
    match captured.payload:
        case b"die": os._exit(1)
        case b"hang": time.sleep(600)
        case b"raise": raise ValueError("the payload's own words")
        case b"number": yield NewRecord(content=7)
    yield NewRecord(content="fine")
"""


async def test_the_how_to_page_works_as_written(tmp_path):
    blocks = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL))
    project = tomllib.loads(blocks.pop("pyproject.toml"))["project"]
    conf, logbook = yaml.safe_load(blocks.pop("sources.yaml")), blocks.pop("~/pond.log")
    (tmp_path / "pond.log").write_text(logbook)
    env = install(tmp_path / "site", blocks, project["entry-points"]) | {"HOME": str(tmp_path)}
    with light_engine(tmp_path, env=env, sources=conf) as engine:
        tally = tmp_path / "pond.tally"
        await eventually(lambda: tally.exists() and len(set(tally.read_text().split())) == 2)
        async with engine.client() as client:
            found = await entries(client, "pond")
            assert {(each.content, each.occurred_at[:10]) for each in found} == {
                ("A heron stood in the shallows.", "2026-10-05"),
                ("The sluice gate sticks.", "2026-10-06"),
            }
            assert set(tally.read_text().split()) == {each.sr_id for each in found}


async def test_a_payload_that_breaks_its_processor_fails_alone(tmp_path, monkeypatch):
    env = install(tmp_path, {"unruly.py": UNRULY}, {"millpond.processors": {"unruly": "unruly:process"}})
    monkeypatch.setenv("PYTHONPATH", env["PYTHONPATH"])
    patient, hasty = Parsing(), Parsing(seconds=0.5)
    try:
        for payload, reason in [(b"die", "died"), (b"raise", "(ValueError)"), (b"number", "invalid record")]:
            failure = (await patient.parse(Captured("unruly", "u", payload))).failure
            assert reason in failure and "own words" not in failure
            assert [each.content for each in (await patient.parse(Captured("unruly", "u", b"ok"))).records] == ["fine"]
        assert "no processor" in (await patient.parse(Captured("absent", "u", b"ok"))).failure
        assert "took over" in (await hasty.parse(Captured("unruly", "u", b"hang"))).failure
    finally:
        await patient.stop()
        await hasty.stop()
