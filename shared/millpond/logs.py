"""Structured logs on standard error: readable on a terminal, JSON lines otherwise, and never record text."""

import logging
import os
import sys
import traceback

import structlog
from structlog.typing import EventDict, WrappedLogger

log = structlog.get_logger()


def _frames_only(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """An exception's message may quote its input, so only its type and frames are logged."""
    given = event.pop("exc_info", None)
    if given and (error := given if isinstance(given, BaseException) else sys.exception()):
        event["error"] = type(error).__name__
        event["frames"] = [f"{f.filename}:{f.lineno} {f.name}" for f in traceback.extract_tb(error.__traceback__)]
    return event


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.warning("library_warning", logger=record.name, message=str(record.msg)[:200], exc_info=record.exc_info)


def configure_logs(process: str) -> None:
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            _frames_only,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(os.environ.get("MILLPOND_LOG_LEVEL", "info").lower()),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    structlog.contextvars.bind_contextvars(process=process)
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
