"""The public data sets, as records to ingest and questions with the keys of the records that answer them."""

import csv
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass
class Asked:
    lane: str
    query: str
    evidence: set
    now: str | None = None
    answer: str = ""


@dataclass
class DataSet:
    name: str
    records: list
    questions: list


def _time(text, layout):
    return datetime.strptime(text, layout).replace(tzinfo=UTC).isoformat()


def locomo(folder):
    """One lane a chat and one record a turn; categories 1 to 4, where the evidence names a turn."""
    records, questions = [], []
    for chat in json.loads((folder / "locomo/locomo10.json").read_bytes()):
        lane, conversation, keys = chat["sample_id"], chat["conversation"], set()
        for session, turns in conversation.items():
            for turn in turns if isinstance(turns, list) else ():
                caption = f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                keys.add(turn["dia_id"])
                records.append(
                    {
                        "lane": lane,
                        "key": turn["dia_id"],
                        "content": f"{turn['speaker']}: {turn['text']}{caption}",
                        "properties": [f"speaker:{turn['speaker']}"],
                        "thread": session,
                        "occurred_at": _time(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y"),
                    }
                )
        for asked in chat["qa"]:
            evidence = keys & {f"D{a}:{int(b)}" for a, b in re.findall(r"D(\d+):(\d+)", " ".join(asked["evidence"]))}
            if asked["category"] <= 4 and evidence:
                questions.append(
                    Asked(lane, asked["question"], evidence, records[-1]["occurred_at"], str(asked["answer"]))
                )
    return DataSet("LoCoMo", records, questions)


def longmemeval(folder):
    """Every session in one lane, one record a turn; the questions that have turns marked as holding the answer."""
    records, questions, layout = {}, [], "%Y/%m/%d (%a) %H:%M"
    for asked in json.loads((folder / "longmemeval-subset/longmemeval_oracle_subset.json").read_bytes()):
        evidence = set()
        sessions = zip(asked["haystack_session_ids"], asked["haystack_dates"], asked["haystack_sessions"], strict=True)
        for session, date, turns in sessions:
            for index, turn in enumerate(turns):
                key = f"{session}:{index}"
                records[key] = {
                    "lane": "longmemeval",
                    "key": key,
                    "content": f"{turn['role']}: {turn['content']}",
                    "properties": [f"speaker:{turn['role']}"],
                    "thread": session,
                    "occurred_at": _time(date, layout),
                }
                if turn.get("has_answer"):
                    evidence.add(key)
        if evidence:
            questions.append(Asked("longmemeval", asked["question"], evidence, _time(asked["question_date"], layout)))
    return DataSet("LongMemEval", list(records.values()), questions)


def scifact(folder, split="test"):
    """One record an abstract, title first."""

    def rows(name):
        return [json.loads(line) for line in (folder / "scifact" / name).read_bytes().splitlines()]

    records = [
        {"lane": "scifact", "key": r["_id"], "content": f"{r['title']}\n{r['text']}"} for r in rows("corpus.jsonl")
    ]
    evidence = {}
    with (folder / f"scifact/qrels/{split}.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            evidence.setdefault(row["query-id"], set()).add(row["corpus-id"])
    claims = [
        Asked("scifact", row["text"], evidence[row["_id"]]) for row in rows("queries.jsonl") if row["_id"] in evidence
    ]
    return DataSet("SciFact", records, claims)
