import pytest

from tests.support.processing import run, text_of, values

STORY = "<h1>Otters</h1><p>They came back to the mill pond in <a href=/s>spring</a>.</p><ul><li>Two cubs</li></ul>"
MENU = '<a href="/">Home</a> | <a href="/shop">Shop</a>'


@pytest.mark.parametrize(
    "body",
    [
        f"<nav>{MENU}</nav><article>{STORY}</article><div>Buy now</div><footer>Legal</footer>",
        f"<div>{MENU}</div><div>{STORY}<script>track()</script></div><div class='x site-footer'>Legal</div>",
        f"<div class='sidebar'>{STORY}</div>",
    ],
)
def test_an_article_is_its_main_text(body):
    head = '<title>Otters</title><meta property="article:published_time" content="2026-03-02T10:00:00Z">'
    [record] = run("article", f"<html><head>{head}</head><body>{body}</body></html>")
    assert record.content == "# Otters\n\nThey came back to the mill pond in spring.\n\n- Two cubs"
    assert record.occurred_at == "2026-03-02T10:00:00+00:00"


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_a_page_is_read_in_its_charset_unless_it_came_as_text(encoding):
    assert text_of(run("article", '<meta charset="windows-1251"><p>Да</p>'.encode(encoding))) == "Да"


@pytest.mark.parametrize("text", ["If a < b and List<T> > c,\nstop.", "<ann@example.org> wrote this"])
def test_plain_text_is_not_taken_for_html(text):
    assert text_of(run("article", text)) == text


@pytest.mark.parametrize(
    "payload",
    [
        {"title": "Otters", "link": "https://example.org/o", "summary": "<p>Back</p>", "published": "2026-03-02"},
        {
            "title": "Otters",
            "url": "https://example.org/o",
            "description": "Back",
            "content": "Back",
            "date": 1772409600,
        },
        "<item><title>Otters</title><link>https://example.org/o</link><description>Back</description>"
        "<pubDate>Mon, 02 Mar 2026 00:00:00 GMT</pubDate></item>",
    ],
)
def test_a_feed_item_is_read_in_any_usual_shape(payload):
    [record] = run("rss-item", payload)
    assert (record.content, record.occurred_at) == ("Otters\n\nBack", "2026-03-02T00:00:00+00:00")
    assert values(record, "url") == ["https://example.org/o"]


def test_a_webhook_is_its_leaves():
    [record] = run("webhook", {"event": "paid", "order": {"note": "Zoë\nsays hi", "e_ref": 7}, "timestamp": 1772409600})
    assert record.content == "event: paid\nnote: Zoë\nsays hi\ne_ref: 7\ntimestamp: 1772409600"
    assert {"event:paid", "e-ref:7"} <= set(record.properties) and record.occurred_at == "2026-03-02T00:00:00+00:00"


def test_a_large_webhook_loses_no_leaf():
    records = run("webhook", {f"k{number}": f"v{number}" for number in range(100_000)})
    assert text_of(records).split("\n") == [f"k{number}: v{number}" for number in range(100_000)]
