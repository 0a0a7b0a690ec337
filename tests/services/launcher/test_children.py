import pytest

from millpond.errors import SetupError
from millpond_services.launcher.children import Child


async def test_a_child_that_never_starts_is_given_up():
    child = Child("front", ["sh", "-c", "exit 1"])
    child.start()
    with pytest.raises(SetupError, match="front process died 5 times while starting"):
        await child.keep_running()
