"""A child process that is started again when it dies, and that never outlives its supervisor."""

import asyncio
import contextlib
import ctypes
import itertools
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field

from millpond.errors import SetupError
from millpond.logs import log
from millpond.retry import pause
from millpond_services.launcher.process import SETUP_FAILED

_STOP_SECONDS = 15
_STEADY_SECONDS = 5
_FIRST_TRIES = 5
_PR_SET_PDEATHSIG = 1
# Where the kernel has no such service, a shell waits for the end of a pipe that only the supervisor holds open.
_WATCH_PIPE = 'exec 3<&0; (read _ <&3; kill -9 $$ 2>/dev/null) & exec "$@"'


@dataclass
class Child:
    name: str
    command: list[str]
    environment: dict[str, str] | None = None
    descriptors: list[int] = field(default_factory=list)
    niceness: int = 0
    proven: bool = False
    """Set once the engine has been ready. Until then, a child that keeps dying is given up."""
    _process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        linux, supervisor = sys.platform == "linux", os.getpid()
        prctl = ctypes.CDLL(None).prctl if linux else None

        def prepare() -> None:
            os.nice(self.niceness)
            if prctl:
                prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                if os.getppid() != supervisor:
                    os._exit(1)

        # In a group of its own, it does not get the terminal's Ctrl-C, and is stopped in its turn instead.
        self._process = subprocess.Popen(
            self.command if linux else ["sh", "-c", _WATCH_PIPE, "sh", *self.command],
            env=self.environment,
            stdin=subprocess.PIPE,
            pass_fds=self.descriptors,
            process_group=0,
            preexec_fn=prepare,  # noqa: PLW1509 - the supervisor has no threads
        )
        log.debug("process_started", name=self.name, pid=self._process.pid)

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    async def _exit_status(self) -> int:
        assert self._process and self._process.stdin
        while (status := self._process.poll()) is None:
            await asyncio.sleep(0.05)
        self._process.stdin.close()
        return status

    async def keep_running(self) -> None:
        """Raises `SetupError` if the child says that it cannot run, or keeps dying before the engine is ready."""
        failures = 0
        for deaths in itertools.count(1):
            started = time.monotonic()
            status = await self._exit_status()
            if status == SETUP_FAILED:
                raise SetupError(f"the {self.name} process cannot run, for the reason above")
            log.warning("process_died", name=self.name, status=status)
            if deaths >= _FIRST_TRIES and not self.proven:
                raise SetupError(f"the {self.name} process died {deaths} times while starting, for the reason above")
            failures = 1 if time.monotonic() - started > _STEADY_SECONDS else failures + 1
            await asyncio.sleep(pause(failures, longest=5))
            self.start()

    def kill(self) -> None:
        """`keep_running` starts it again."""
        assert self._process
        self._process.kill()

    async def stop(self) -> None:
        if self._process is None:
            return
        self._process.terminate()
        self._process.send_signal(signal.SIGCONT)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_STOP_SECONDS):
                await self._exit_status()
        self._process.kill()
        await self._exit_status()
