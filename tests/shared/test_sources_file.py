import pytest

from millpond.config.sources import SourcesFile
from millpond.errors import SetupError

IMAP = "type: imap, host: mail.example.com, user: me"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("source: {}", "source: unknown section"),
        ("source_types: [note, fax]", "source_types.fax: no processor"),
        ("sources: {a: {type: ftp}}", "sources.a: `type` must be one of folder, imap, nats, rss"),
        ("sources: {a/b: {type: folder, path: /x}}", "sources.a/b: a name"),
        ("sources: {a: {type: folder}}", "sources.a: .*`path`"),
        ("sources: {a: {type: folder, path: notes}}", "sources.a: `path` must start"),
        ("sources: {a: {type: folder, path: /x, interval: 0}}", "sources.a: .*interval"),
        ("sources: {a: {type: rss, urls: [feed.xml]}}", "sources.a: .*urls"),
        (f"sources: {{a: {{{IMAP}, password: reeds}}}}", "sources.a: .*unknown field `password`"),
        (f"sources: {{a: {{{IMAP}, password_env: NO_SUCH_VARIABLE}}}}", "sources.a: `password_env` names a variable"),
        (f"sources: {{a: {{{IMAP}, security: none}}}}", "sources.a: .*in the clear"),
        ("sources: {a: {type: nats, url: 'nats://x', stream: S, fields: {content: text}}}", "sources.a: .*content"),
        ("sinks: {a: {type: webhook, url: 'https://example.com'}}", "sinks.a: `secret_env`"),
    ],
)
def test_a_bad_file_is_refused_naming_the_file_and_the_entry(tmp_path, text, named):
    (tmp_path / "sources.yaml").write_text(text)
    with pytest.raises(SetupError, match=f"sources.yaml: {named}"):
        file = SourcesFile(tmp_path)
        file.check_processors()
        file.connectors("sources")
        file.connectors("sinks")


def test_a_users_file_is_laid_over_the_shipped_one(tmp_path):
    (tmp_path / "sources.yml").write_text("sinks:\nsources:\n  vault: {type: folder, path: ~/Notes}")
    file = SourcesFile(tmp_path)
    assert "note" in file.source_types
    assert (file.connectors("sources")["vault"].root.name, file.connectors("sinks")) == ("Notes", {})
