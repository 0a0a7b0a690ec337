import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from millpond_services.capture.repeats import Known
from tests.support.captures import note, text_of

QUESTION = "Shall we drain the heron pond on Thursday or Friday, before the frost comes and the sluice freezes?"
HEAD = "From: Ann <ann@example.org>\nSent: Monday, 2 March 2026 10:00\nTo: Bo\nSubject: Plan\n\n"
SECOND = (
    f"Done, otter.\n\n-----Original Message-----\n{HEAD}{textwrap.fill(QUESTION, 30)}\nFriday\nWho pays? The newt\n"
)
THIRD = "Thanks, vole.\n\nOn 3 Mar 2026 at 9:00, Bo wrote:\n" + textwrap.indent(SECOND, "> ", lambda _: True)
MAILS = [
    f"Subject: Plan\nMessage-ID: <1@x>\n\n{QUESTION}\nWho pays?\n",
    f"Subject: RE: Plan\nMessage-ID: <2@x>\nReferences: <1@x>\n\n{SECOND}",
    f"Subject: Re: Plan\nMessage-ID: <3@x>\nReferences: <1@x> <2@x>\n\n{THIRD}",
]


@pytest.mark.parametrize("batches", ["0 1 2", "2 1 0", "1 2 0", "210", "1 2", "21"])
async def test_each_word_of_a_thread_is_indexed_once_whatever_arrives_and_in_whatever_order(client, lane, batches):
    async def assert_each_once():
        text = await text_of(client, lane)
        assert [text.count(word) for word in ("heron", "freezes", "otter", "newt", "vole", "Friday")] == [1] * 5 + [2]

    for batch in batches.split():
        captures = [note(number, MAILS[int(number)], source_type="email") for number in batch]
        await client.call("e_capture", captures=captures, lane=lane, wait="stored")
    await assert_each_once()
    assert (await client.call("e_system", action="replay", lane=lane))["count"] == len(batches.replace(" ", ""))
    await client.until_idle()
    await assert_each_once()


async def test_a_reply_keeps_its_quote_when_its_file_moves(client, lane):
    for capture in (note("old", MAILS[1]), note("new", MAILS[1]), note("old", None, deleted=True)):
        await client.call("e_capture", **capture | {"source_type": "email"}, lane=lane, wait="stored")
    assert (await text_of(client, lane)).count("heron") == 1


texts = st.lists(st.sampled_from([*"abcdef", "\n", "\n\n"]), max_size=40).map(" ".join)


@given(texts, texts)
def test_no_word_of_a_quote_is_lost_and_a_quote_of_known_text_leaves_nothing(said, quote):
    (known := Known()).add(said)
    assert set(quote.split()) <= {*said.split(), *known.news_in(quote).split()}
    assert known.news_in(said) == ""
