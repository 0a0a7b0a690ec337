import random
import unicodedata

import pytest

from millpond.errors import MillpondError
from tests.support.engines import Engine, eventually, profile

FILLER = [
    "The committee reviewed the quarterly budget and asked for a clearer table of costs.",
    "Several suppliers have changed their delivery terms since the last meeting.",
    "The minutes were approved without changes, and the chair thanked the secretary.",
    "A new policy on travel expenses will be drafted by the finance office.",
    "Attendance at the training sessions has been lower than planned.",
]


async def store(client, lane, records):
    records = [{"content": each} if isinstance(each, str) else each for each in records]
    return [each.sr_id for each in await client.ingest_batch(records, lane=lane, wait="searchable")]


async def found(client, lane, query, **fields):
    return [entry.sr_id for entry in (await client.find(query, lane=lane, **fields)).srs]


@pytest.fixture(scope="module")
def wordy(tmp_path_factory):
    """No plugin at all."""
    with Engine(tmp_path_factory.mktemp("wordy"), profiles=profile()) as engine:
        yield engine


async def test_a_record_is_found_by_meaning_and_by_lemma(client, lane):
    ids = await store(client, lane, [*FILLER, "Our puppy chewed the sofa.", "The geese flew south."])
    assert (await found(client, lane, "dog damages furniture"))[0] == ids[-2]
    page = await client.find("goose", lane=lane, match=["fly"], explain=True)
    assert [entry.sr_id for entry in page.srs] == [ids[-1]]
    assert page.srs[0].explain["words"] > 0
    assert sum(page.srs[0].explain.values()) == pytest.approx(page.srs[0].score, abs=1e-4)


@pytest.mark.parametrize(
    ("query", "content"),
    [
        ("北京", "我明天去北京开会"),
        ("東京", "明日は東京で会議があります"),
        ("서울", "내일 서울에서 회의가 있습니다"),
        ("กรุงเทพ", "พรุ่งนี้ฉันจะไปกรุงเทพเพื่อประชุม"),
        ("москва", "Завтра я буду в Москве"),
        ("café", unicodedata.normalize("NFD", "Meet me at the café")),
        (unicodedata.normalize("NFD", "café"), "Meet me at the café"),
    ],
)
async def test_every_script_is_found_with_no_plugin(wordy, lane, query, content):
    async with wordy.client() as client:
        ids = await store(client, lane, [content, "京都北部", "회의는 부산에서", "ฉันชอบกินข้าว", "Завтра дождь", *FILLER])
        assert (await found(client, lane, query))[0] == ids[0]
        assert await found(client, lane, query, match=[query]) == [ids[0]]


async def test_an_identifier_comes_first_however_far_in_meaning(client, lane):
    near = [f"Error ERR-{4460 + n}-QX means that the request failed; what is this error code?" for n in range(11)]
    holder = "Grandma's plum jam needs sugar, lemon and patience. ERR-4471-QX. Stir it slowly all afternoon."
    ids = await store(client, lane, [*near, holder])
    for query in ("ERR-4471-QX", "what does the error code err-4471-qx mean?"):
        assert (await found(client, lane, query))[0] == ids[-1]


@pytest.mark.slow
async def test_a_fact_is_found_anywhere_in_a_long_record(client, lane):
    facts = {
        ("zeppelin", "where is the airship kept"): "The zeppelin is stored in the hangar by the lake.",
        ("penicillin", "which antibiotic causes an allergic reaction"): "The night guard is allergic to penicillin.",
        ("saxophone", "who plays a jazz instrument"): "The cook practises the saxophone on the roof.",
    }
    chance = random.Random(3)
    halves = [" ".join(chance.choices(FILLER, k=1400)) for _ in range(2)]
    first, middle, last = facts.values()
    content = f"{first} {halves[0]} {middle} {halves[1]} {last}"
    assert len(content) > 200_000
    ids = await store(client, lane, [content, *FILLER, "I bought a new bicycle.", "We are out of coffee."])
    for queries, fact in facts.items():
        for query in queries:
            best = (await client.find(query, lane=lane)).srs[0]
            assert (best.sr_id, best.truncated) == (ids[0], True)
            assert fact in best.excerpt


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.slow)])
async def test_filters_apply_before_the_cut(client, lane, count):
    close = [{"content": f"Invoice {n} is overdue.", "occurred_at": "2025-01-10T12:00:00Z"} for n in range(count)]
    far = [
        {"content": f"The {animal} sleeps.", "properties": ["zoo:north"], "occurred_at": "2020-06-01T12:00:00Z"}
        for animal in ("otter", "lynx", "heron", "newt", "yak")
    ]
    for start in range(0, count, 1000):
        await store(client, lane, close[start : start + 1000])
    here, elsewhere = await store(client, lane, far), await store(client, f"{lane} b", far)
    assert set(await found(client, f"{lane} b", "overdue invoice")) == set(elsewhere)
    assert set(await found(client, lane, "overdue invoice", match=["ZOO:north"])) == set(here)
    assert set(await found(client, lane, "overdue invoice", start_date="2020-06-01", end_date="2020-06-01")) == set(
        here
    )
    assert (await found(client, lane, "a resting wild cat"))[0] in here


@pytest.mark.parametrize("name", ["a.b *>", "0b9f6e1c-52a7-4a3e-8c55-0d6a1f1d2b77", "🦆", "nul\0"])
async def test_odd_lanes_properties_and_queries_stay_text(client, lane, name):
    long = "note:" + "v" * 2048
    [mine] = await store(client, lane + name, [{"content": 'He said "stop" (twice) [sic].', "properties": [long]}])
    await store(client, lane + name + "x", ['He said "stop" again.'])
    assert await found(client, lane + name, '"stop" AND (twice] *', match=[long]) == [mine]
    assert await found(client, lane + name, "stop", match=[long + "v"]) == []
    assert await found(client, lane + name, "stop", match=["?!"]) == []


async def test_an_answer_is_found_through_the_question_before_it_and_fillers_stay_out(client, lane):
    chat = [
        "What did you call your new kitten?",
        "haha",
        "ok wait",
        "In the end we went with Biscuit, after the colour.",
        "lol",
        "ok",
    ]
    others = [{"content": text, "thread": f"other {n}"} for n, text in enumerate(FILLER * 2)]
    ids = await store(client, lane, [*({"content": text, "thread": "chat"} for text in chat), *others])
    assert set((await found(client, lane, "what is the kitten called?"))[:2]) == {ids[0], ids[3]}


async def test_a_record_without_thread_properties_or_dates_loses_nothing(client, lane):
    dressed = {"thread": "t", "properties": ["team:Support"], "occurred_at": "2024-01-01T00:00:00Z"}
    text = "Support keeps the spare key under the blue flowerpot."
    records = [*({"content": each} | dressed for each in FILLER), {"content": text} | dressed, text]
    ids = await store(client, lane, records)
    scores = {
        entry.sr_id: entry.score for entry in (await client.find("where does Support keep the key", lane=lane)).srs
    }
    assert scores[ids[-1]] >= scores[ids[-2]] > max(scores[each] for each in ids[:-2])


async def test_dates_in_the_question_raise_records_and_exclude_nothing(client, lane):
    months = [{"content": "We went hiking.", "occurred_at": f"2025-{month:02}-14T12:00:00Z"} for month in range(1, 13)]
    ids = await store(client, lane, months)
    ranked = await found(client, lane, "where did we hike in March?", now="2025-12-31T12:00:00Z")
    assert ranked[0] == ids[2]
    assert set(ranked) == set(ids)


async def test_prefer_recent_and_supersedes(client, lane):
    old, new, *_ = await store(
        client,
        lane,
        [
            {"content": "My favourite colour is green.", "occurred_at": "2023-01-01T00:00:00Z"},
            {"content": "These days my favourite colour is orange.", "occurred_at": "2023-01-03T00:00:00Z"},
            *FILLER,
        ],
    )
    assert (await found(client, lane, "my favourite colour"))[:2] == [old, new]
    assert (await found(client, lane, "my favourite colour", prefer_recent=True))[:2] == [new, old]
    [last] = await store(client, lane, [{"content": "My favourite colour is grey.", "supersedes": [old]}])
    assert old not in await found(client, lane, "favourite colour")
    assert old in await found(client, lane, "favourite colour", include_superseded=True)
    assert (await client.read(old)).srs[0].superseded_by == last


async def test_a_lane_that_hardly_matches_does_not_rank_beside_one_that_does(client, lane):
    good = await store(client, lane, ["The boiler pressure valve leaks.", "The boiler valve was replaced.", *FILLER])
    await store(client, f"{lane} b", ["There is pressure to finish the report."])
    page = await client.find("boiler pressure valve", lanes=[f"{lane} b", lane])
    assert [entry.sr_id for entry in page.srs[:2]] == good[:2]


async def test_pages_neither_repeat_nor_skip_while_records_arrive(client, lane):
    ids = await store(client, lane, [f"Parcel {n} was delivered." for n in range(130)])
    seen, cursor = [], None
    while True:
        page = await client.find("parcel", lane=lane, page_size=40, cursor=cursor)
        seen += [entry.sr_id for entry in page.srs]
        if not (cursor := page.next_cursor):
            break
        await store(client, lane, ["A parcel, a parcel."])
        with pytest.raises(MillpondError, match="`cursor` is not from this query"):
            await client.find("another question", lane=lane, cursor=cursor)
    assert len(seen) == len(set(seen))
    assert set(ids) <= set(seen)


async def test_rerank_adds_the_cross_encoders_score(client, lane):
    ids = await store(
        client, lane, ["Berlin has about 3.7 million inhabitants.", "Many people love to live in Berlin.", *FILLER]
    )
    query = "how many people live in Berlin?"
    plain = {entry.sr_id: entry.score for entry in (await client.find(query, lane=lane)).srs}
    # The first call may have to fetch the model.
    await eventually(lambda: reranks(client, lane), 150)
    page = await client.find(query, lane=lane, rerank=True, explain=True)
    parts = {entry.sr_id: entry.explain["rerank"] for entry in page.srs}
    assert max(parts, key=parts.get) == ids[0]
    assert {entry.sr_id: entry.score - parts[entry.sr_id] for entry in page.srs} == pytest.approx(plain, abs=1e-4)


async def reranks(client, lane):
    return not (await client.find("anything", lane=lane, rerank=True)).degraded


async def test_context_is_dated_cited_unrepeated_and_within_its_budget(client, lane):
    chat = ["Where shall we hold the launch party?", "The boathouse is free that evening.", "Great, book it."]
    said = {"thread": "t", "occurred_at": "2026-02-03T10:00:00+01:00"}
    ids = await store(client, lane, [*({"content": text} | said for text in chat), {"content": chat[0]}, *FILLER * 3])
    for budget in (60, 200, 2000):
        block = await client.call("e_gather", action="context", query="launch party", lane=lane, max_tokens=budget)
        assert 0 < block["tokens"] <= budget
        assert block["tokenizer"] == "sentence-transformers/all-MiniLM-L6-v2"
        assert block["text"].count(chat[0]) == 1
    assert f"[{ids[1]}] 2026-02-03: {chat[1]}\n[{ids[2]}] 2026-02-03: {chat[2]}" in block["text"]


async def test_context_says_who_spoke_unless_the_text_does(client, lane):
    turns = [("I got the job.", "speaker:Ana"), ("Ben: Which job?", "Speaker:Ben")]
    await store(client, lane, [{"content": text, "properties": [who], "thread": "t"} for text, who in turns])
    block = await client.call("e_gather", action="context", query="job", lane=lane)
    assert [line.split(": ", 1)[1] for line in block["text"].splitlines()] == ["Ana: I got the job.", "Ben: Which job?"]


async def test_context_cuts_the_best_record_rather_than_leave_it_out(wordy, lane):
    async with wordy.client() as client:
        [sr_id] = await store(client, lane, ["The launch party " + "goes on and on " * 30])
        block = await client.call("e_gather", action="context", query="party", lane=lane, max_tokens=100)
    assert block["text"].startswith(f"[{sr_id}]")
    assert len(block["text"].encode()) <= block["tokens"] <= 100


async def test_a_short_reply_outranks_a_long_message_further_on(client, lane):
    chat = [
        "btw where did you leave the spare key?",
        "under the flower pot",
        "lol",
        "ok",
        "Anyway, the report for the board is due on the same day as the audit and nobody has started on the charts.",
    ]
    ids = await store(client, lane, [*({"content": text, "thread": "chat"} for text in chat), *FILLER])
    assert set((await found(client, lane, "where is the spare key"))[:2]) == set(ids[:2])


async def test_one_chance_word_does_not_outweigh_meaning(client, lane):
    texts = ["The puppy was vaccinated at the animal clinic.", "The dog-eared atlas is on the top shelf.", *FILLER]
    ids = await store(client, lane, texts)
    assert (await found(client, lane, "has the dog had its shots from the vet?"))[0] == ids[0]
