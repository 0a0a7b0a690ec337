import re
import tomllib
from pathlib import Path

import yaml

from tests.support.captures import entries, light_engine
from tests.support.engines import eventually
from tests.support.extensions import install

PAGE = Path(__file__).parents[3] / "docs" / "extending.md"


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
