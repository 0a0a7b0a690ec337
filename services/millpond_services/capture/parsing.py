"""Runs processors in a process of their own, which exists only while there is work.

So a slow parser blocks no service, the parsers' libraries cost an idle engine nothing, and a payload that hangs or
kills its parser fails alone.
"""

import asyncio
import contextlib
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE, Process

import msgspec

from millpond.logs import log
from millpond_services.capture import parser
from millpond_services.capture.parser import Parsed
from millpond_services.capture.processors.base import Captured

PARSE_SECONDS = 300
_IDLE_SECONDS = 10


class Parsing:
    def __init__(self, seconds: float = PARSE_SECONDS) -> None:
        self._seconds = seconds
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._used = 0.0

    async def parse(self, captured: Captured) -> Parsed:
        async with self._turn:
            # The process may have been killed for no fault of this payload.
            for _ in range(2):
                try:
                    async with asyncio.timeout(self._seconds):
                        return await self._exchange(captured)
                except TimeoutError:
                    return Parsed(failure=f"the {captured.source_type} processor took over {self._seconds:g} s")
                except msgspec.ValidationError as error:
                    return Parsed(failure=f"the {captured.source_type} processor made an invalid record: {error}")
                except asyncio.IncompleteReadError, ConnectionError, RuntimeError:
                    log.warning("parser_died", source_type=captured.source_type)
            return Parsed(
                failure=f"the {captured.source_type} processor died twice on this payload, which is damaged or takes "
                f"more than {parser.MEMORY_BYTES >> 30} GiB of memory to read"
            )

    async def _exchange(self, captured: Captured) -> Parsed:
        # Parsers' warnings quote their input, which the log must not hold.
        process = self._process = self._process or await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", parser.__name__, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(parser.framed(captured))
            await process.stdin.drain()
            answer = await process.stdout.readexactly(
                int.from_bytes(await process.stdout.readexactly(parser.LENGTH_BYTES))
            )
        except BaseException:
            await self.stop()
            raise
        self._used = time.monotonic()
        parsed = msgspec.msgpack.decode(answer, type=Parsed)
        if parsed.frames:
            log.error("processor_crashed", source_type=captured.source_type, frames=parsed.frames)
        return parsed

    async def stop_if_idle(self) -> None:
        if not self._turn.locked() and time.monotonic() - self._used > _IDLE_SECONDS:
            await self.stop()

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
