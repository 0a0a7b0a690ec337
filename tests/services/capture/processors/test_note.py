import pytest

from tests.support.processing import run, text_of, values


def test_front_matter_gives_title_time_tags_and_properties():
    text = "---\ntitle: Pond plan\ndate: 2026-03-02\ntags: [a, b]\ncountry: no\ne_id: 1.10\n---\nDig #deep, not #12."
    [record] = run("note", text.replace("\n", "\r\n"), timezone="Europe/Paris")
    assert (record.content, record.occurred_at) == ("Pond plan\n\nDig #deep, not #12.", "2026-03-02T00:00:00+01:00")
    assert values(record, "tag") == ["a", "b", "deep"]
    assert {"country:no", "e-id:1.10"} <= set(record.properties)


@pytest.mark.parametrize(
    "link",
    [
        *("[[Pond Plan]]", "[[work/Pond Plan#Costs|the plan]]", "![[Pond Plan.md]]", "[[The Dig]]"),
        *("[plan](../Pond%20Plan.md)", "---\nup: [[Pond Plan]]\n---\nx", '---\nup: "[[Pond Plan]]"\n---\nx'),
    ],
)
def test_a_link_and_its_target_share_a_property(link):
    [target] = run("note", "---\naliases: [The Dig]\n---\nText", "file:///vault/work/Pond%20Plan.md")
    [source] = run("note", link, "file:///vault/Diary.md")
    assert len(set(source.properties) & set(target.properties)) == 1


def test_code_holds_no_tags_or_links():
    [record] = run("note", "`[[a]] #b`\n```\n #c [[d]]\n```\n#e")
    assert (values(record, "tag"), values(record, "links_to")) == (["e"], [])


def test_a_long_note_is_cut_at_its_headings():
    text = "\n\n".join(f"## Part {number}\n\n" + "Some words. " * 100 for number in range(5))
    records = run("note", text, "file:///v/Long.md")
    assert [values(record, "section") for record in records] == [[f"Part {number}"] for number in range(5)]
    assert {record.thread for record in records} == {"file:///v/Long.md"}


def test_an_ambiguous_date_is_named_and_not_guessed():
    [record] = run("note", "---\ndate: 01/02/2026\nupdated: 2026-05-05\n---\nText")
    assert record.occurred_at is None and "ambiguous" in values(record, "unread")[0]


def test_a_daily_note_is_dated_by_its_name():
    assert run("note", "Text", "file:///v/2026-03-02.md")[0].occurred_at == "2026-03-02T00:00:00+00:00"


@pytest.mark.parametrize("block", ["title: a: keepme", "keepme between rules", "# keepme", "- keepme"])
def test_a_block_that_is_no_front_matter_stays_text(block):
    assert "keepme" in text_of(run("note", f"---\n{block}\n---\nText"))


def test_every_link_of_an_index_is_kept():
    records = run("note", " ".join(f"[[n{number}]]" for number in range(2000)))
    assert len({name for record in records for name in values(record, "note") if name.startswith("n")}) == 2000


def test_metadata_is_laid_over_the_payload():
    given = {"title": "Given", "occurred_at": "2026-01-02T03:04:05Z", "properties": {"a": 1}, "tags": ["t"], "b": "c"}
    [record] = run("note", {"title": "Own", "text": "Text", "date": "2020-01-01"}, **given)
    assert (record.content, record.occurred_at) == ("Given\n\nText", "2026-01-02T03:04:05+00:00")
    assert {"a:1", "tag:t", "b:c"} <= set(record.properties)
