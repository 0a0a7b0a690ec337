"""Shows what became of the items that `ingest` or a source sent."""

import os
import sys
from typing import TYPE_CHECKING

from millpond_services.cli.output import counted
from millpond_services.cli.session import plain

if TYPE_CHECKING:
    from millpond_services.sources.summary import Summary

_ALWAYS = ("created", "updated", "unchanged", "skipped", "failed")


def _readable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(text).decode(errors="backslashreplace")


def _counts(summary: Summary) -> dict[str, int]:
    counted = ("created", "updated", "unchanged", "overtaken", "deleted", "pending")
    return {name: getattr(summary, name) for name in counted} | {
        "skipped": len(summary.skips),
        "failed": len(summary.failures),
    }


def described(summary: Summary) -> dict[str, object]:
    return {
        **_counts(summary),
        "records": summary.records,
        "degraded": sorted(summary.degraded),
        "skips": [{"path": _readable(each.path), "reason": each.reason} for each in summary.skips],
        "failures": [
            {"path": _readable(each.path), "line": each.line, "reason": each.reason} for each in summary.failures
        ],
    }


def print_summary(summary: Summary, lead: str = "", *, quiet: bool) -> None:
    """Skips and failures go to standard error. Unless `quiet`, the counts go to standard output."""
    for skip in summary.skips:
        print(plain(f"skipped {_readable(skip.path)}: {skip.reason}"), file=sys.stderr)
    for failure in summary.failures:
        place = _readable(failure.path) + (f":{failure.line}" if failure.line else "")
        print(plain(f"failed {place}: {failure.reason}"), file=sys.stderr)
    if summary.pending:
        print(f"{summary.pending} are kept but not yet processed; `millpond status` counts them", file=sys.stderr)
    if summary.degraded:
        print(f"Still to come from: {', '.join(sorted(summary.degraded))}", file=sys.stderr)
    if not quiet:
        shown = (f"{count} {name}" for name, count in _counts(summary).items() if count or name in _ALWAYS)
        print(f"{lead}{', '.join(shown)}; {counted(summary.records, 'record')}")
