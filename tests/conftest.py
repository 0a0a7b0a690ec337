import secrets

import pytest
from hypothesis import HealthCheck, settings

from tests.support.engines import Engine

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    """The shipped engine with every plugin, shared by many tests: keep to your own `lane`, and do not harm it."""
    with Engine(tmp_path_factory.mktemp("shared")) as running:
        yield running


@pytest.fixture
async def client(engine):
    async with engine.client() as connected:
        yield connected


@pytest.fixture
def lane():
    return f"lane-{secrets.token_hex(6)}"
