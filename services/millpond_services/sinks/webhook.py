"""`webhook`: posts each event, signed as the Standard Webhooks specification describes."""

import base64
import hmac
import html
import time
from http import HTTPStatus
from typing import Literal

import aiohttp
import msgspec

from millpond.config.plugins import Url
from millpond.config.sources import Text, read_secret
from millpond.errors import TryAgain, invalid
from millpond.logs import log
from millpond.wire.audit import Event
from millpond.wire.common import Entry
from millpond_services.sinks.base import Reach, Sink

_POST_SECONDS = 15
_SLACK_CHARS = 500
_NEVER_ACCEPTED = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
"""These answers blame the one event. Any other failure may be mended at the other end, and is retried."""


class Webhook(Sink, frozen=True, kw_only=True):
    batched = False

    url: Url | None = None
    url_env: Text | None = None
    url_file: Text | None = None
    secret_env: Text | None = None
    secret_file: Text | None = None
    format: Literal["json", "slack"] = "json"
    events: list[Text] | None = None
    """Event types. Without it, all those about records."""
    include_content: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.url) == bool(self.url_env or self.url_file) or not self._url().startswith(("http://", "https://")):
            raise invalid("give an http or https address by one of `url`, `url_env` and `url_file`")
        if self._key() is None and self.format == "json":
            raise invalid("`secret_env` or `secret_file` is required, to sign with")

    def _url(self) -> str:
        return self.url or read_secret("url", self.url_env, self.url_file) or ""

    def _key(self) -> bytes | None:
        secret = read_secret("secret", self.secret_env, self.secret_file)
        if secret and secret.startswith("whsec_"):
            return base64.b64decode(secret.removeprefix("whsec_") + "==")
        return secret.encode() if secret else None

    def wants(self, event: Event) -> bool:
        return super().wants(event) and (event.event_type in self.events if self.events else event.sr_id is not None)

    async def deliver(self, events: list[Event], reach: Reach) -> None:
        for event in events:
            wanted = [event.sr_id] if event.sr_id and self.include_content else []
            found = [each async for each in reach.records(event.lane, wanted)]
            await self._post(reach.http, event, self._body(event, found[0] if found else None))

    def _body(self, event: Event, record: Entry | None) -> bytes:
        if self.format == "json":
            return msgspec.json.encode(msgspec.to_builtins(event) | ({"record": record} if record else {}))
        text = f"{event.event_type} {event.sr_id or event.source_id or event.entity_id}"
        text += f" in {event.lane}" if event.lane else ""
        if record and record.content:
            text += f"\n{record.content[:_SLACK_CHARS]}{'…' if len(record.content) > _SLACK_CHARS else ''}"
        # Escaped, a record cannot mention a channel; not unfurled, its links are not fetched.
        plain = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        return msgspec.json.encode({"text": html.escape(text, quote=False), **plain})

    async def _post(self, http: aiohttp.ClientSession, event: Event, body: bytes) -> None:
        identity, now = f"evt_{event.seq}", str(int(time.time()))
        headers = {"Content-Type": "application/json", "webhook-id": identity, "webhook-timestamp": now}
        if key := self._key():
            signature = hmac.digest(key, f"{identity}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
        timeout = aiohttp.ClientTimeout(_POST_SECONDS)
        try:
            async with http.post(
                self._url(), data=body, headers=headers, timeout=timeout, allow_redirects=False
            ) as reply:
                status = reply.status
        except (aiohttp.ClientError, TimeoutError) as error:
            # The address may be a secret, and the error's message quotes it.
            raise TryAgain(f"the webhook cannot be reached ({type(error).__name__})") from None
        if status in _NEVER_ACCEPTED:
            log.warning("webhook_refused_event", seq=event.seq, status=status)
        elif status >= HTTPStatus.MULTIPLE_CHOICES:
            raise TryAgain(f"the webhook answered {status}")
