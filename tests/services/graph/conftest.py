import secrets

import pytest

from tests.support.engines import Engine, profile
from tests.support.entities import Graph, port

PORTS = [
    port("sensor.processed.entity", interface={"type": "iot.sensor.v1"}),
    port("notes.entity") | {"searchable": True, "lane": "things"},
    *(port(f"{name}.entity") for name in ("late", "burst", "taken")),
]


@pytest.fixture(scope="session")
def graph_engine(tmp_path_factory):
    settings = {"graph": {"enable_hierarchy": True, "ports": {"inputs": PORTS}}}
    with Engine(tmp_path_factory.mktemp("graph"), profiles=profile("archive"), settings=settings) as running:
        yield running


@pytest.fixture
async def graph(graph_engine):
    async with Graph.of(graph_engine) as connected:
        yield connected


@pytest.fixture
def org():
    """The first part of ids that no other test uses."""
    return f"o{secrets.token_hex(4)}"
