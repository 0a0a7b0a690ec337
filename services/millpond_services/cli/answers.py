"""Prints any operation's answer for a person: records as blocks, lists as tables, the rest as lines."""

import sys
from typing import Any

import msgspec

from millpond_services.cli.output import plain, print_table

_HEAD = ("sr_id", "key", "version", "occurred_at", "event_type")


def is_partial(answer: dict[str, Any]) -> bool:
    """Whether part of what was asked for was refused or not found."""
    return bool(answer.get("not_found")) or any("error" in each for each in answer.get("results", ()))


def print_answer(answer: dict[str, Any], *, more: bool = True) -> None:
    answer = {name: value for name, value in answer.items() if value is not None}
    cursor = answer.pop("next_cursor", None)
    for name, value in answer.items():
        if name in ("not_found", "degraded"):
            _note(f"{name.replace('_', ' ')}: {_cell(value)}" if value else "")
        elif name == "srs":
            for entry in value:
                _print_record(entry)
        elif name == "text":
            _print_text(value)
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            columns = list(dict.fromkeys(key for row in value for key, cell in row.items() if cell is not None))
            print_table(columns, ([_cell(row.get(column)) for column in columns] for row in value))
        elif "text" not in answer:
            print(f"{name}: {plain(_cell(value)) or 'none'}")
    if answer.get("srs") == [] and not any(answer.get(name) for name in ("not_found", "neighbors")):
        _note("No records found.")
    if cursor and more:
        _note(f"There is more: add --all-pages, or --cursor {cursor}")


def _print_record(entry: dict[str, Any]) -> None:
    head = [f"{entry['score']:.2f}"] if "score" in entry else []
    head += [f"v{entry[name]}" if name == "version" else entry[name] for name in _HEAD if entry.get(name) is not None]
    print(plain("  ".join([*head, *entry["properties"]])))
    _print_text(entry.get("content") or entry.get("excerpt", "") + " …" * entry.get("truncated", False), "    ")


def _print_text(text: str, indent: str = "") -> None:
    for line in text.splitlines():
        print(indent + plain(line))


def _note(text: str) -> None:
    if text:
        print(plain(text), file=sys.stderr)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, dict):
        return " ".join(f"{name}={_cell(each)}" for name, each in value.items() if each is not None)
    return "" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()
