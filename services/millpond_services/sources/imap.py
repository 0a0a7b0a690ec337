"""`imap`: captures new mail. It opens mailboxes read-only and peeks, so nothing is marked as seen."""

import asyncio
import contextlib
import ssl
from collections.abc import Iterator
from datetime import date
from hashlib import sha256
from itertools import batched
from typing import Annotated, Any, Literal
from urllib.parse import quote

from msgspec import Meta, field

from millpond import limits
from millpond.config.sources import Text, check_path, read_secret
from millpond.discovery import is_loopback
from millpond.errors import TryAgain, invalid
from millpond.wire.capture import PAYLOAD_BYTES
from millpond_services.files.items import Capture, Failed
from millpond_services.sources.base import Poll, Source
from millpond_services.sources.cursors import hidden

_SOCKET_SECONDS = 60
_MESSAGES_AT_ONCE = 500
_FETCH_BYTES = 4 * limits.MIB


class Imap(Source, frozen=True, kw_only=True):
    source_types = ("email",)

    host: Text
    user: Text
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    security: Literal["tls", "starttls", "none"] = "tls"
    ca_file: Text | None = None
    password_env: Text | None = None
    password_file: Text | None = None
    oauth_token_env: Text | None = None
    oauth_token_file: Text | None = None
    mailboxes: Annotated[list[Text], Meta(min_length=1)] = field(default_factory=lambda: ["INBOX"])
    since: date | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.security == "none" and not is_loopback(self.host):
            raise invalid("`security: none` would send the password in the clear; it is only for this machine")
        if bool(self._password()) == bool(self._token()):
            raise invalid("give one of `password_env`, `password_file`, `oauth_token_env` and `oauth_token_file`")
        if self.ca_file and not check_path(self.ca_file, "ca_file").is_file():
            raise invalid("`ca_file` names no file")

    @property
    def place(self) -> str:
        return f"{self.user}@{self.host}:{self.port} {self.since}"

    def _password(self) -> str | None:
        return read_secret("password", self.password_env, self.password_file)

    def _token(self) -> str | None:
        return read_secret("oauth_token", self.oauth_token_env, self.oauth_token_file)

    async def poll(self, poll: Poll) -> None:
        from imapclient.exceptions import IMAPClientError, LoginError

        try:
            with contextlib.ExitStack() as stack:
                server = await asyncio.to_thread(self._sign_in, stack)
                for mailbox in self.mailboxes:
                    await self._read_mailbox(poll, server, mailbox)
                await asyncio.to_thread(server.logout)
        except LoginError:
            raise TryAgain(f"{self.host} refused to sign {self.user} in; check the password or token") from None
        except IMAPClientError as error:
            raise TryAgain(f"the talk with {self.host} broke off ({type(error).__name__})") from None

    def _sign_in(self, stack: contextlib.ExitStack) -> Any:
        from imapclient import IMAPClient

        trust = ssl.create_default_context(cafile=check_path(self.ca_file) if self.ca_file else None)
        server = IMAPClient(
            self.host, self.port, ssl=self.security == "tls", ssl_context=trust, timeout=_SOCKET_SECONDS
        )
        stack.callback(_hang_up, server)
        if self.security == "starttls":
            server.starttls(trust)
        if token := self._token():
            server.oauth2_login(self.user, token)
        elif (password := self._password() or "").isascii() and self.user.isascii():
            server.login(self.user, password)
        else:
            server.plain_login(self.user, password)
        return server

    async def _read_mailbox(self, poll: Poll, server: Any, mailbox: str) -> None:
        if not await asyncio.to_thread(server.folder_exists, mailbox):
            await poll.outbox.add(Failed(mailbox, f"{self.host} has no mailbox of this name"))
            return
        validity = (await asyncio.to_thread(server.select_folder, mailbox, readonly=True))[b"UIDVALIDITY"]
        known, last = poll.cursor.get(name := hidden(mailbox), (None, 0))
        # Under a new UIDVALIDITY the old numbers mean nothing. A mail's uri does not depend on them.
        last = last if known == validity else 0
        criteria = ["UID", f"{last + 1}:*", *(["SINCE", self.since] if self.since else [])]
        # `n:*` holds the last message even when that is below n.
        uids = sorted(uid for uid in await asyncio.to_thread(server.search, criteria) if uid > last)
        for some in batched(uids, _MESSAGES_AT_ONCE, strict=False):
            sizes = _fetched(await asyncio.to_thread(server.fetch, some, ["RFC822.SIZE"]), b"RFC822.SIZE")
            for uid in [uid for uid, size in sizes.items() if size > PAYLOAD_BYTES]:
                await poll.outbox.add(Failed(f"{mailbox} UID {uid}", f"the message is over {PAYLOAD_BYTES} bytes"))
                del sizes[uid]
            for group in _groups(sizes):
                bodies = _fetched(await asyncio.to_thread(server.fetch, group, ["BODY.PEEK[]"]), b"BODY[]")
                for uid, message in bodies.items():
                    await poll.outbox.add(Capture("email", self._uri(message), message), f"{mailbox} UID {uid}")
            poll.cursor[name] = (validity, some[-1])
            await poll.checkpoint()

    def _uri(self, message: bytes) -> str:
        """By content: a sender chooses the Message-ID, and could replace another mail by repeating it."""
        return f"imap://{quote(self.user, safe='')}@{self.host}/{sha256(message).hexdigest()[:32]}"


def _hang_up(server: Any) -> None:
    with contextlib.suppress(OSError):
        server.shutdown()


def _fetched(answer: dict[int, dict[bytes, Any]], item: bytes) -> dict[int, Any]:
    """A message that was expunged meanwhile comes without the item."""
    return {uid: fields[item] for uid, fields in sorted(answer.items()) if fields.get(item) is not None}


def _groups(sizes: dict[int, int]) -> Iterator[list[int]]:
    group: list[int] = []
    total = 0
    for uid, size in sizes.items():
        if group and total + size > _FETCH_BYTES:
            yield group
            group, total = [], 0
        group.append(uid)
        total += size
    if group:
        yield group
