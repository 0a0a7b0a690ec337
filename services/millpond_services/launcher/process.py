"""The entry of every engine process."""

import os
import sys
from collections.abc import Callable, Coroutine
from typing import Any

import uvloop

from millpond.errors import SetupError
from millpond.logs import configure_logs, log

SETUP_FAILED = 78
"""The exit status that tells a supervisor that a restart will not help."""


def run_process(name: str, main: Callable[[], Coroutine[Any, Any, None]]) -> int:
    # Idle BLAS threads would spin on the cores that the encoder needs.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    os.umask(0o077)
    configure_logs(name)
    try:
        uvloop.run(main())
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, SetupError):
            print(f"millpond: {cause}", file=sys.stderr)
            return SETUP_FAILED
        log.error("process_crashed", exc_info=cause)
        return 1
    return 0
