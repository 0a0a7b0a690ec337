"""The JavaScript that reads dates: chrono-node, and the rules that extend it."""

from pathlib import Path

from millpond.errors import SetupError

_HERE = Path(__file__).parent
_RULES = "calendar words readings stock clock names holidays periods relative tense join qualify place read"
"""They share one scope, so each comes after those whose constants it uses while loading."""


def _rule(name: str) -> str:
    return (_HERE / "rules" / f"{name}.js").read_text(encoding="utf-8")


def stock_script() -> str:
    """chrono-node as published, kept from the host's zone."""
    bundle = _HERE / "chrono-node.bundle.js"
    if not bundle.exists():
        raise SetupError("chrono-node is not bundled; run `make setup`")
    return _rule("utc") + bundle.read_text(encoding="utf-8")


def script() -> str:
    return "\n".join([stock_script(), *map(_rule, _RULES.split())])
