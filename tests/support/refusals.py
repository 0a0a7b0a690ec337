"""Calls that must be refused."""

import pytest

from millpond.errors import MillpondError


async def refusal(call):
    """The error that awaiting it raises."""
    with pytest.raises(MillpondError) as raised:
        await call
    return raised.value
