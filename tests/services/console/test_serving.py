import json
import re
from urllib.parse import urljoin

import aiohttp

from tests.support.engines import free_port

_REFERENCE = re.compile(r'(?:href="|src="|from ")([^"]+)"')


async def test_every_file_that_the_page_names_is_served_without_a_key_and_under_the_policy(engine):
    waiting, seen = [f"{engine.url}/", f"{engine.url}/console"], set()
    async with aiohttp.ClientSession() as session:
        while waiting:
            seen.add(url := waiting.pop())
            assert url.startswith(engine.url)
            async with session.get(url) as response:
                assert response.status == 200, url
                policy = response.headers["Content-Security-Policy"]
                assert "default-src 'none'" in policy
                assert "unsafe" not in policy
                assert (response.content_type == "text/javascript") == url.endswith(".js")
                waiting += {urljoin(url, each) for each in _REFERENCE.findall(await response.text())} - seen
        async with session.get(f"{engine.url}/console/absent.js") as response:
            assert response.status == 404
    assert f"{engine.url}/console/parts/histogram.js" in seen


def test_the_command_prints_a_link_that_carries_the_key(engine):
    link = f"{engine.url}/console#key={engine.token}"
    assert engine.cli("console", "--print", "--url", engine.url).stdout.strip() == link
    assert json.loads(engine.cli("console", "--json", env={"MILLPOND_URL": engine.url}).stdout) == {"url": link}


def test_the_command_says_when_the_key_is_refused_or_no_engine_answers(engine):
    env = {"MILLPOND_TOKEN": "wrong"}
    refused = engine.cli("console", "--print", "--url", engine.url, env=env)
    absent = engine.cli("console", "--print", "--url", f"http://127.0.0.1:{free_port()}", env=env)
    assert [(each.returncode, each.stdout) for each in (refused, absent)] == [(1, ""), (3, "")]
