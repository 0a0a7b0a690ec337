"""Checks that every mail and feed in a folder is read correctly, and times the mail processor.

Each file goes through `read_file` and its processor, and each record through intake's checks.

- `email-mime`: subject, sender and date must equal what `email.policy.default` reads, and every word of the body that
  it picks must be there, apart from quoted lines.
- `email-talon`: the reply must be there and the quoted mail set apart. The HTML samples are sent as a reply's body.
- `feeds-feedparser`: each entry's title, author, link, date and words must be what feedparser reads.

Speed is messages per second of CPU time, over all the mail above.
"""

import argparse
import calendar
import email
import email.policy
import re
import time
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path

import feedparser

from tests.benchmarks import targets
from tests.support.processing import records_of_file, run, text_of, values

# It is not marked as a reply, and quotes a mail with another subject, so it may be a forward.
QUOTE_KEPT = {"outlook.eml"}


def words(text):
    return set(re.findall(r"\w+", text))


def html_words(html):
    class Reader(HTMLParser):
        def handle_data(self, data):
            if self.lasttag not in ("style", "script", "title"):
                found.append(data)

    found = []
    reader = Reader()
    reader.feed(html)
    reader.close()
    return words(" ".join(found))


def missing(expected, records):
    text = text_of(records)
    return sorted(word for word in expected if word not in text)[:5]


def readable(text):
    """The library leaves a header's raw UTF-8 as escaped bytes."""
    return " ".join(text.encode(errors="surrogateescape").decode(errors="replace").split())


def header_faults(message, first):
    subject = readable(str(message["subject"] or ""))
    if subject and (values(first, "subject") != [subject] or subject not in first.content):
        yield f"subject {values(first, 'subject')} is not {subject!r}"
    for sender in message["from"].addresses if message["from"] else ():
        if sender.domain and readable(sender.addr_spec).replace('"', "").split()[-1] not in values(first, "from"):
            yield f"sender {values(first, 'from')} is not {sender.addr_spec!r}"
    sent = message["date"] and message["date"].datetime
    if sent and (sent if sent.tzinfo else sent.replace(tzinfo=UTC)).isoformat() != first.occurred_at:
        yield f"date {first.occurred_at} is not {sent}"


def mail_faults(path):
    message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    records = records_of_file(path)
    yield from header_faults(message, records[0])
    if (body := message.get_body(("plain", "html"))) is None:
        return
    try:
        text = body.get_content()
    except LookupError:
        text = body.get_payload(decode=True).decode("ascii", "replace")
    if not message.keys():
        # The library gives up on headers in the obsolete syntax, and takes them for the body.
        text = re.split(r"\n\r?\n", text, maxsplit=1)[-1]
    if body.get_content_subtype() == "html":
        expected = html_words(text)
    else:
        expected = words(re.sub(r"(?m)^.*wrote:\s+(?=>)|^>.*", "", text) if message["in-reply-to"] else text)
    if lost := missing(expected, records):
        yield f"text lacks {lost}"


def reply_faults(path):
    if path.suffix == ".html":
        records = run("email", b"Subject: Re: Test\nContent-Type: text/html; charset=utf-8\n\n" + path.read_bytes())
        expected = "Hi. I am fine. Thanks, Alex"
    else:
        records = records_of_file(path)
        yield from header_faults(email.message_from_bytes(path.read_bytes(), policy=email.policy.default), records[0])
        given = path.with_name(f"{path.stem}_reply_text")
        expected = given.read_text() if given.exists() else "Hello"
    records = [record for record in records if not values(record, "quoted")]
    found, expected = text_of(records).split("\n", 1)[1].split(), expected.split()
    if found[: len(expected) if path.name in QUOTE_KEPT else None] != expected:
        yield f"reply is {' '.join(found)[:200]!r}"


def feed_faults(path):
    with path.open("rb") as file:
        entries = feedparser.parse(file).entries
    records = records_of_file(path)
    if len(records) != len(entries):
        yield f"{len(records)} records for {len(entries)} entries"
    for entry, record in zip(entries, records, strict=False):
        for field, label in (("author", "author"), ("link", "url")):
            if entry.get(field) and values(record, label) != [" ".join(entry[field].split())]:
                yield f"{field} {values(record, label)} is not {entry[field]!r}"
        for detail in (entry.get("title_detail"), entry.get("summary_detail"), *entry.get("content", ())):
            read = html_words if detail and "html" in detail.type else words
            if detail and (lost := missing(read(detail.value), [record])):
                yield f"text lacks {lost}"
        dates = [dict.get(entry, f"{name}_parsed") for name in ("published", "created", "updated")]
        expected = next((calendar.timegm(date) for date in dates if date), None)
        if expected != (record.occurred_at and int(datetime.fromisoformat(record.occurred_at).timestamp())):
            yield f"date {record.occurred_at} is not {expected}"


def share_correct(paths, faults_of):
    wrong = 0
    for path in paths:
        faults = list(faults_of(path))
        wrong += bool(faults)
        for fault in faults:
            print(f"{path}: {fault}")
    return (len(paths) - wrong) / len(paths) if paths else 0


def mails_per_second(paths, rounds):
    from millpond_services.capture.processors.base import Captured
    from millpond_services.capture.processors.email import process

    mails = [Captured("email", path.name, path.read_bytes()) for path in paths] * rounds
    start = time.process_time()
    for mail in mails:
        list(process(mail))
    return len(mails) / (time.process_time() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    mails = sorted(options.data.glob("email-mime/*/*.eml"))
    replies = sorted(path for path in options.data.glob("email-talon/*/*") if path.suffix in (".eml", ".html"))
    feeds = sorted(options.data.glob("feeds-feedparser/*/*.xml"))
    timed = [path for path in mails + replies if path.suffix == ".eml"]
    targets.report(
        (f"Share of {len(mails)} mails read correctly", share_correct(mails, mail_faults), ">=", 1),
        (f"Share of {len(replies)} replies read correctly", share_correct(replies, reply_faults), ">=", 1),
        (f"Share of {len(feeds)} feeds read correctly", share_correct(feeds, feed_faults), ">=", 1),
        ("Mails per second of CPU", mails_per_second(timed, options.rounds), ">=", 1000),
    )


if __name__ == "__main__":
    main()
