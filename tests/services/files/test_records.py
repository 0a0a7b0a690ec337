import io
import json

import pytest

from millpond_services.files import json_values
from millpond_services.files.dates import AmbiguousDate, BadDate, read_date
from millpond_services.files.items import Failed, Row, Skipped
from millpond_services.files.read import read_file, read_stream

CSV = 'content,key,date,who\n"Crème brûlée, twice",a,2026-03-25,Zoë\nTea,b,2026-04-02,Bo\n'
RECORDS = [
    {"content": "Crème brûlée, twice", "key": "a", "occurred_at": "2026-03-25T00:00:00", "properties": ["who:Zoë"]},
    {"content": "Tea", "key": "b", "occurred_at": "2026-04-02T00:00:00", "properties": ["who:Bo"]},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
FORMS = {
    "clean.csv": CSV,
    "semicolons.csv": "sep=;\n" + CSV.replace(",", ";").replace("; twice", ", twice"),
    "tabs.tsv": CSV.replace(",", "\t").replace("\t twice", ", twice"),
    "titled.csv": "Notes\n,,,\n\n" + CSV + ",,,\n",
    "capitals.CSV": CSV.replace("content,key,date", "Text, Key, Occurred At"),
    "day-first.csv": CSV.replace("2026-03-25", "25/03/2026").replace("2026-04-02", "02/04/2026"),
    "month-first.csv": CSV.replace("2026-03-25", "3/25/2026").replace("2026-04-02", "4/2/2026"),
    "windows.csv": CSV.replace("\n", "\r\n").encode("cp1252"),
    "wide.csv": CSV.encode("utf-16"),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "clean.jsonl": "\ufeff" + LINES + "\n",
    "lines.json": LINES,
    "array.jsonl": json.dumps(RECORDS, indent=1),
    "fenced.json": f"```json\n{json.dumps(RECORDS)}\n```",
    "batch.json": json.dumps({"records": RECORDS}, indent=1),
}


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return list(read_file(tmp_path / name))

    return read


@pytest.mark.parametrize("name", FORMS)
def test_a_file_gives_the_same_records_however_it_was_saved(read, name):
    assert [row.record for row in read(name, FORMS[name])] == RECORDS


def test_keyless_rows_keep_their_keys_and_equal_ones_stay_two(read):
    before = [row.record["key"] for row in read("a.csv", "content\nsame\nsame\n")]
    after = [row.record["key"] for row in read("a.csv", "content\nnew, with a comma\nsame\nsame\n")]
    assert len(set(before)) == 2 and after[1:] == before
    assert read("b.csv", "content\nsame\n")[0].record["key"] not in before


def test_only_the_last_row_of_a_key_is_written(read):
    skipped, row = read("a.csv", "key,content\na,old\na,new\n")
    assert isinstance(skipped, Skipped) and row.record["content"] == "new"


def test_a_table_without_text_is_its_own_text(read):
    [row] = read("a.csv", "name,city\nZoë,Oslo\n")
    assert (row.record["content"], row.record["properties"]) == ("name: Zoë\ncity: Oslo", ["name:Zoë", "city:Oslo"])


@pytest.mark.parametrize(
    ("name", "data", "line", "reason"),
    [
        ("a.csv", "content,date\nx,01/02/2026\ngood,2026-01-02\n", 2, "`01/02/2026` is ambiguous"),
        ("a.csv", "content,who\nx,y,z\ngood,b\n", 2, "3 cells under 2 columns"),
        ("a.csv", 'content,who\ngood,b\n"open,b\nx,y\n', 3, "lines 3 to 4"),
        ("a.csv", "content,who\ngood,Zoë Müller\n".encode() + b"\xff,x\n", 3, "not text"),
        ("a.jsonl", '{"content": "x",\n{"content": "good"}\n', 1, "not valid JSON"),
        ("a.jsonl", '{"content": "good"}\n{"content": "\\ud800"}\n', 2, "lone surrogate"),
        ("a.jsonl", '{"content": "good"}\n\n7\n', 3, "not a JSON object"),
        ("a.json", '[\n{"content": "good"},\n{"content": "cut', 3, "not valid JSON"),
    ],
)
def test_a_bad_row_is_named_and_the_others_go_on(read, name, data, line, reason):
    items = read(name, data)
    assert [item.record["content"] for item in items if isinstance(item, Row)] == ["good"]
    assert [(item.line, reason in item.reason) for item in items if isinstance(item, Failed)] == [(line, True)]


def test_a_table_without_a_header_is_refused(read):
    assert "not a header" in read("a.csv", "Tea,2026-03-25\nCake,2026-03-26\n")[0].reason


@pytest.mark.parametrize("chunk", range(1, 12))
def test_json_is_read_alike_wherever_a_chunk_ends(monkeypatch, chunk):
    monkeypatch.setattr(json_values, "_CHUNK", chunk)
    values = [{"a": 'é\\"]'}, 12345, [True, None], "text", -1.5e10]
    assert [value for _, value in json_values.file_values(io.StringIO(json.dumps(values, indent=1)))] == values


def test_a_stream_is_read_once_and_left_open():
    stream = io.BytesIO(b'{"content": "x"}\n{"text": "y", "who": "Bo"}\n')
    assert list(read_stream(stream)) == [Row({"content": "x"}, 1), Row({"content": "y", "properties": ["who:Bo"]}, 2)]
    assert not stream.closed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 March 2026", "2026-03-02T00:00:00"),
        ("2026/3/2 2:30 PM", "2026-03-02T14:30:00"),
        ("03.03.2026", "2026-03-03T00:00:00"),
        ("2026年3月2日", "2026-03-02T00:00:00"),
        ("Mar 2, 2026 10:00 GMT+2", "2026-03-02T10:00:00+02:00"),
        ("Mar 2, 2026 10:00 PST", "2026-03-02T10:00:00-08:00"),
        (1772409600000, "2026-03-02T00:00:00+00:00"),
    ],
)
def test_dates_are_read_as_written(text, expected):
    assert read_date(text).isoformat() == expected


@pytest.mark.parametrize("text", ["March 2026", "10:30", "46340", "2026-03-02 10:00 IST", "soon", "31/02/2026"])
def test_part_of_a_date_is_not_completed(text):
    with pytest.raises(BadDate):
        read_date(text)


@pytest.mark.parametrize("text", ["1/2/26", "01.02.2026 10:00", "Mon 01-02-2026"])
def test_day_and_month_are_not_guessed(text):
    with pytest.raises(AmbiguousDate):
        read_date(text)
