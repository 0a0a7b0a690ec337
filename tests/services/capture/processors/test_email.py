from email.message import EmailMessage

import pytest

from millpond_services.capture.processors.base import Unreadable
from millpond_services.capture.repeats import Known
from tests.support.processing import docx, pdf, run, text_of, values

HISTORY = "From: Ann <ann@example.org>\nSent: Monday, 2 March 2026 10:00\nTo: Bo\nSubject: Plan\n\nWhich oldday?\n"
WROTE = "On Mon, 2 Mar 2026 at 10:00, Ann <ann@example.org> wrote:\n"


def mail(body="Hello", subject="Plan", subtype="plain", **headers):
    message = EmailMessage()
    for name, value in {"From": "Zoë Bo <bo@example.org>", "Subject": subject, **headers}.items():
        message[name.replace("_", "-")] = value
    message.set_content(body, subtype=subtype)
    return message


def read(message):
    return run("email", message.as_bytes())


def test_headers_become_time_thread_and_properties():
    headers = {"Date": "Mon, 2 Mar 2026 10:00:00 +0100", "List_Id": "Pond News <news.example.org>"}
    [first] = read(mail(subject="Café 北京", Message_ID="<1@x>", To="a@x.org, b@x.org", **headers))
    [third] = read(mail(Message_ID="<3@x>", References="<1@x> <2@x>", In_Reply_To="<2@x>"))
    assert (first.content, first.occurred_at) == ("Café 北京\n\nHello", "2026-03-02T10:00:00+01:00")
    assert first.thread == third.thread == "1@x"
    assert {"from:bo@example.org", "from_name:Zoë Bo", "to:b@x.org", "list:news.example.org"} <= set(first.properties)


@pytest.mark.parametrize(
    "body",
    [
        f"Friday.\n\n{WROTE}> Which oldday?\n>\n> > Earlier\n",
        f"{WROTE}> Which oldday?\n\nFriday.\n",
        "Friday.\n\nOn Mon, 2 Mar 2026 at 10:00, Ann <\nann@example.org> wrote:\n\n> Which oldday?\n",
        f"Friday.\n\n-----Original Message-----\n{HISTORY}",
        f"Friday.\n\n________________________________\n{HISTORY}",
        "Friday.\n\nAm 02.03.2026 um 10:00 schrieb Ann:\n> Which oldday?\n",
    ],
)
def test_what_a_reply_quotes_is_set_apart(body):
    own, quote = read(mail(body, "Re: Plan"))
    assert (own.content, values(own, "quoted"), values(quote, "quoted")) == ("Re: Plan\n\nFriday.", [], ["true"])
    (known := Known()).add("Which oldday?\nEarlier")
    assert "\nWhich oldday?" in quote.content and known.news_in(quote.content) == ""


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("Re: Plan", f"{WROTE}> Which day?\nkeepme\n> And where?\nThe pond\n"),
        ("Fwd: Plan", f"FYI\n\n{WROTE}> keepme\n"),
        ("FW: Plan", f"FYI\n\n-----Original Message-----\n{HISTORY}keepme"),
        ("Re: Plan", f"FYI\n\n---------- Forwarded message ---------\n{HISTORY}keepme"),
        ("Re: Plan", "FYI\n\n> Begin forwarded message:\n>\n> keepme\n"),
        ("Re: Plan", "Try this:\n\n>>> keepme()\n"),
        ("Re: Plan", "I disagree with the keepme that you wrote:\n> old\nNo."),
        ("Re: Trip", "From: Paris\nTo: keepme\nBring a coat."),
        ("A saying", "It goes:\n> keepme\n"),
    ],
)
def test_forwarded_text_and_inline_answers_are_the_writers_own(subject, body):
    assert "keepme" in read(mail(body, subject))[0].content


def test_html_mail_keeps_the_writers_indents_and_drops_quotes_and_styles():
    html = (
        "<style>p{color:red}</style><p>Fri<b>day</b> &amp; later</p><blockquote>my list</blockquote>"
        '<div>On 2 Mar 2026, at 10:00, Ann wrote:</div><blockquote type="cite">Which oldday?</blockquote>'
    )
    assert read(mail(html, "Re: Plan", "html"))[0].content == "Re: Plan\n\nFriday & later\n\nmy list"


@pytest.mark.parametrize(("plain", "expected"), [("In plain", "In plain"), ("View this in a browser", "Rich")])
def test_one_alternative_is_read(plain, expected):
    message = mail(plain)
    message.add_alternative("<p>Rich</p>", subtype="html")
    assert text_of(read(message)) == f"Plan\n\n{expected}"


def test_attachments_are_read_and_a_bad_one_is_named():
    message = mail()
    word = docx(lambda document: document.add_paragraph("heron"))
    for name, data in {"a.pdf": pdf("one", "otter"), "b.docx": word, "c.pdf": pdf("x", locked=True)}.items():
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    message.add_attachment(mail("newt", "Inner"))
    records = read(message)
    assert [values(record, "page") for record in records if "otter" in record.content] == [["2"]]
    assert "heron" in text_of(records) and "newt" in text_of(records)
    assert values(records[0], "unread")[0].startswith("c.pdf: encrypted")


def test_a_thousand_recipients_are_all_kept():
    everyone = [f"p{number}@example.org" for number in range(1000)]
    records = run("email", f"Subject: All\nTo: {', '.join(everyone)}\n\nHello")
    assert {address for record in records for address in values(record, "to")} == set(everyone)


def test_fields_as_json_are_a_mail_too():
    fields = {"from": {"name": "Bo", "email": "bo@x.org"}, "subject": "Zoë\nBcc: e@x.org", "body": "Hello"}
    [record] = run("email", fields | {"date": "2026-03-02T10:00:00Z"})
    assert (values(record, "from"), values(record, "bcc")) == (["bo@x.org"], [])
    assert record.content.endswith("Hello") and record.occurred_at == "2026-03-02T10:00:00+00:00"


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (bytes(range(256)), "corrupt"),
        (b"Subject: x\nContent-Type: multipart/encrypted; boundary=b\n\n--b\n\nx\n--b--", "encrypted"),
        (b"Content-Type: message/rfc822\n\n" * 3000, "nested too deep"),
    ],
    ids=["binary", "encrypted", "deep"],
)
def test_what_cannot_be_read_is_named(payload, reason):
    with pytest.raises(Unreadable, match=reason):
        run("email", payload)
