"""Keeps a long-running process's memory close to what it uses. Without glibc, only the collector is set."""

import asyncio
import ctypes
import gc
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8
_RETURN_SECONDS = 15


def share_one_heap() -> None:
    """A thread's own heap never shrinks below its largest job. Only threads that compute side by side need one."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def settle() -> None:
    """What start-up built lives for ever, so the collector need not look at it again."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


async def return_free_pages() -> None:
    """By itself glibc gives back only the end of a heap."""
    while _GLIBC:
        await asyncio.sleep(_RETURN_SECONDS)
        _GLIBC.malloc_trim(0)
