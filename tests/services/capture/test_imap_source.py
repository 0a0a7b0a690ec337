import pytest
from imapclient import IMAPClient

from tests.support.captures import entries, light_engine, poll_once
from tests.support.dovecot import PASSWORD, USER, dovecot, version

pytestmark = pytest.mark.slow
SECRETS = {"MAIL_SECRET": PASSWORD}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with light_engine(tmp_path_factory.mktemp("imap")) as running:
        yield running


@pytest.fixture(scope="module")
def server():
    with dovecot() as running:
        yield running


@pytest.fixture
def mailbox(server, lane):
    """The user's own session, with a new mailbox named as the lane is."""
    with IMAPClient("127.0.0.1", server.port, ssl=False) as session:
        session.login(USER, PASSWORD)
        session.create_folder(lane)
        yield session


def mail(word):
    return f"Message-ID: <same@example.com>\r\nFrom: a@example.com\r\nSubject: {word}\r\n\r\nAbout {word}.\r\n"


def source(server, lane, **fields):
    entry = {"type": "imap", "host": "127.0.0.1", "port": server.tls_port, "ca_file": str(server.certificate)}
    return entry | {"user": USER, "password_env": "MAIL_SECRET", "mailboxes": [lane], "lane": lane} | fields


async def test_new_mail_is_read_once_unseen_and_across_a_new_uidvalidity(engine, client, server, mailbox, lane):
    def poll():
        summary = poll_once(engine, env=SECRETS, mail=source(server, lane))["mail"]
        return summary["created"], summary["unchanged"]

    assert poll() == (0, 0)
    for word in ("herons", "otters"):
        mailbox.append(lane, mail(word))
    assert [poll(), poll()] == [(2, 0), (0, 0)]
    mailbox.select_folder(lane, readonly=True)
    assert len(mailbox.search("UNSEEN")) == 2
    mailbox.unselect_folder()

    mailbox.delete_folder(lane)
    mailbox.create_folder(lane)
    for word in ("voles", "otters"):
        mailbox.append(lane, mail(word))
    assert poll() == (1, 1)
    assert len(await entries(client, lane)) == 3


@pytest.mark.parametrize("way", ["starttls", "xoauth2"])
def test_other_ways_of_signing_in(engine, server, mailbox, lane, way):
    if way == "xoauth2" and not version().startswith("2.3"):
        pytest.skip("only Dovecot 2.3 checks an XOAUTH2 token against a password file")
    mailbox.append(lane, mail("herons"))
    ways = {
        "starttls": {"security": "starttls", "port": server.port, "since": "2020-01-01"},
        "xoauth2": {"password_env": None, "oauth_token_env": "MAIL_SECRET"},
    }
    assert poll_once(engine, env=SECRETS, mail=source(server, lane, **ways[way]))["mail"]["created"] == 1


def test_a_wrong_password_an_unknown_certificate_and_a_missing_mailbox_are_named(engine, server, lane):
    sources = {
        "password": source(server, lane, password_env="WRONG"),
        "certificate": source(server, lane, ca_file=None),
        "mailbox": source(server, lane),
    }
    reports = poll_once(engine, status=1, env=SECRETS | {"WRONG": "tap water"}, **sources)
    assert "check the password" in reports["password"]["error"]["message"]
    assert "certificate" in reports["certificate"]["error"]["message"]
    assert "no mailbox" in reports["mailbox"]["failures"][0]["reason"]
