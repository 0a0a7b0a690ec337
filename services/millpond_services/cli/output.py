"""Printing."""

import sys
from collections.abc import Iterable

import msgspec

_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")
_WIDEST_COLUMN = 60
"""A longer cell is printed whole, and pushes only its own row out of line."""


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def plain(text: object) -> str:
    """Users' text, with nothing in it that a terminal would obey."""
    return str(text).translate(_CONTROLS)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def print_table(headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    from rich.cells import cell_len

    lines = [headings, *([plain(cell) for cell in row] for row in rows)]
    widths = [min(_WIDEST_COLUMN, max(map(cell_len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )
