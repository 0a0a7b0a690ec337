"""Streams the rows of CSV and TSV as spreadsheets and people write them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import TextIO

from millpond.wire.capture import PAYLOAD_BYTES
from millpond_services.files.fields import CONTENT_NAMES, field_name, row_record
from millpond_services.files.items import BadFile
from millpond_services.files.json_values import Values

_SAMPLE_CHARS, _SAMPLE_ROWS = 1 << 16, 50
_FENCE = re.compile(r"```\w*")
_VALUE = re.compile(r"(?!\d{4}$)[\d\s.,:/+TZ-]*\d[\d\s.,:/+TZ-]*$")


def table_records(file: TextIO) -> Values:
    """Rows above the header, empty rows and repeats of the header are passed over."""
    csv.field_size_limit(max(csv.field_size_limit(), PAYLOAD_BYTES))
    sample = file.read(_SAMPLE_CHARS)
    file.seek(0)
    _, delimiter, header_index = max((_layout(sample, delimiter) for delimiter in ",;\t|"), key=lambda fit: fit[0])
    rows = _rows(file, delimiter)
    line, header = next(islice(rows, header_index, None), (1, []))
    if isinstance(header, BadFile):
        raise header
    names = [field_name(cell) for cell in header]
    if not _names_content(header) and any(_VALUE.match(cell[:100]) for cell in header):
        raise BadFile(f"line {line} holds values, not a header; add a row that names the columns, one as `content`")
    columns = [name or f"column_{number}" for number, name in enumerate(names, 1)]
    # The unnamed first column that data frames write only counts the rows.
    counts_rows = len(names) > 1 and not names[0]
    for line, cells in rows:
        if isinstance(cells, BadFile):
            yield line, cells
        elif len(columns) == 1 and cells != header:
            yield line, row_record([(columns[0], delimiter.join(cells))])
        elif "".join(cells[len(columns) :]).strip():
            yield line, BadFile(f"{len(cells)} cells under {len(columns)} columns; quote text that holds `{delimiter}`")
        elif cells != header:
            pairs = list(zip_longest(columns, cells[: len(columns)], fillvalue=""))
            yield line, row_record(pairs[1:] if counts_rows and cells[0].strip().isdigit() else pairs)


def _rows(file: TextIO, delimiter: str) -> Iterator[tuple[int, list[str] | BadFile]]:
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            reach = f"lines {line} to {reader.line_num}" if reader.line_num > line else "this line"
            yield line, BadFile(f'corrupt: a stray quote spoils {reach} ({error}); write " as "" inside quotes')
            continue
        if (text := "".join(cells).strip("\x1a \t\xa0")) and not (len(cells) == 1 and _FENCE.fullmatch(text)):
            yield line, cells


def _names_content(cells: list[str]) -> bool:
    return any(field_name(cell[:100]) in CONTENT_NAMES for cell in cells)


def _layout(sample: str, delimiter: str) -> tuple[tuple[bool, bool, int], str, int]:
    """How well `delimiter` fits the sample, and which row is then the header."""
    sampled = islice(_rows(io.StringIO(sample, newline=""), delimiter), _SAMPLE_ROWS)
    rows = [[] if isinstance(cells, BadFile) else cells for _, cells in sampled]
    widths = [sum(1 for cell in cells if cell.strip()) for cells in rows]
    counts = Counter(widths)
    usual = max(counts, key=lambda width: (counts[width], width), default=0)
    index = next((index for index, width in enumerate(widths) if width >= min(usual, 2)), 0)
    # A title such as "Notes" stands alone above wider rows; so does `content` above sentences that hold commas.
    named = [at for at, cells in enumerate(rows[: index + 5]) if _names_content(cells)]
    wide = [at for at in named if widths[at] >= min(usual, 2) and (at <= index or widths[at] > widths[index])]
    with suppress(IndexError):
        index = (wide or [at for at in named if field_name("".join(rows[at])) == "content"])[0]
    width = len(rows[index]) if rows else 0
    agreeing = sum(len(cells) == width for cells in rows[index:])
    return (index in named, width > 1, agreeing), delimiter, index
