"""`nats`: reads someone else's JetStream stream as records, through a throwaway consumer that acknowledges nothing."""

import contextlib
from functools import partial
from typing import Annotated

import nats
import nats.errors
from msgspec import Meta
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy

from millpond import limits
from millpond.config.sources import Text, check_path, read_secret
from millpond.errors import MillpondError, Refusal, TryAgain
from millpond_services.files.items import Failed, Row
from millpond_services.sources.base import Poll, Seconds, Source
from millpond_services.sources.mapping import Mapping
from millpond_services.sources.summary import Result

_AT_ONCE = 256
_LOST = "messages were lost on the way; they will be read again"


class NatsStream(Source, frozen=True, kw_only=True):
    url: Annotated[str, Meta(pattern=r"^(nats|tls)://")]
    stream: Annotated[str, Meta(pattern=r"^[^\s.*>/\\]+$")]
    fields: Mapping
    subject: Text | None = None
    source_type: Text = "nats"
    token_env: Text | None = None
    token_file: Text | None = None
    user: Text | None = None
    password_env: Text | None = None
    password_file: Text | None = None
    credentials_file: Text | None = None
    interval: Seconds = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._credentials()

    @property
    def place(self) -> str:
        return f"{self.stream} {self.subject}"

    def _credentials(self) -> dict[str, str | None]:
        return {
            "token": read_secret("token", self.token_env, self.token_file),
            "user": self.user,
            "password": read_secret("password", self.password_env, self.password_file),
            "user_credentials": self.credentials_file and str(check_path(self.credentials_file, "credentials_file")),
        }

    async def poll(self, poll: Poll) -> None:
        async def ignore(_error: Exception) -> None:
            """Each failure also reaches the call that it affects."""

        try:
            options = {"allow_reconnect": False, "max_reconnect_attempts": 1, "reconnect_time_wait": 0}
            connection = await nats.connect(self.url.split(","), error_cb=ignore, **options, **self._credentials())
            try:
                await self._follow(poll, connection.jetstream())
            finally:
                await connection.close()
        except (nats.errors.Error, TimeoutError) as error:
            raise TryAgain(f"the stream {self.stream} cannot be read: {error or type(error).__name__}") from None

    async def _follow(self, poll: Poll, js: JetStreamContext) -> None:
        # A stream that was made again counts from 1 again.
        if poll.cursor.get("created") != (created := str((await js.stream_info(self.stream)).created)):
            poll.cursor.update(created=created, seq=0)
        config = ConsumerConfig(
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=poll.cursor["seq"] + 1,
            filter_subject=self.subject,
            ack_policy=AckPolicy.NONE,
            inactive_threshold=300,
            mem_storage=True,
        )
        name = (await js.add_consumer(self.stream, config)).name
        reader = await js.pull_subscribe_bind(name, self.stream)
        sent = received = 0
        try:
            await poll.checkpoint()  # Shows the source as working again even if the stream stays quiet.
            while True:
                messages = []
                with contextlib.suppress(TimeoutError):
                    messages = await reader.fetch(_AT_ONCE, timeout=1)
                if any(each.metadata.sequence.consumer != received + n for n, each in enumerate(messages, 1)):
                    raise TryAgain(_LOST)
                received += len(messages)
                if messages:
                    await self._take(poll, messages)
                    continue
                # What was sent came before the answer that counted it, so this fetch would have had it.
                if sent > received:
                    raise TryAgain(_LOST)
                info = await reader.consumer_info()
                sent = info.delivered.consumer_seq if info.delivered else 0
                if poll.once and not info.num_pending and sent == received:
                    return
        finally:
            with contextlib.suppress(nats.errors.Error, TimeoutError):
                await js.delete_consumer(self.stream, name)

    async def _take(self, poll: Poll, messages: list[Msg]) -> None:
        refused: list[tuple[Msg, str]] = []

        def hear(message: Msg, result: Result) -> None:
            if isinstance(result, Refusal):
                refused.append((message, result.error.message))

        for message in messages:
            seq = message.metadata.sequence.stream
            try:
                record = {"key": self._name_of(message), "source_type": self.source_type} | self.fields.record(
                    message.data
                )
            except MillpondError as error:
                refused.append((message, error.message))
                await poll.outbox.add(Failed(self.stream, error.message, seq))
            else:
                await poll.outbox.add(Row(record, seq), self.stream, partial(hear, message))
        await poll.outbox.flush()
        for message, reason in refused:
            await poll.client.call(
                "e_system",
                action="park",
                source=poll.name,
                identity=self._name_of(message)[-200:],
                reason=f"{self.stream} message {message.metadata.sequence.stream}: {reason}"[:1000],
                message=message.data[: limits.MIB].decode(errors="replace"),
            )
        poll.cursor["seq"] = messages[-1].metadata.sequence.stream
        await poll.checkpoint()
        if not poll.once:
            # This poll never ends, and the parked messages carry their reasons.
            poll.outbox.summary.failures.clear()
            poll.outbox.summary.skips.clear()

    def _name_of(self, message: Msg) -> str:
        """The same on every reading, so that reading a message twice makes one record."""
        return f"{self.stream}/{message.metadata.sequence.stream}/{message.metadata.timestamp.timestamp():.6f}"
