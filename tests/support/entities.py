"""An engine's entities, as a user reaches them."""

import contextlib
import json

import nats.js.errors

from tests.support.engines import eventually
from tests.support.refusals import refusal

SENSORS = "sensor.processed.entity"


def port(subject, **config):
    return {"name": subject, "config": {"kind": "jetstream", "subjects": [subject], **config}}


def triples(**values):
    """A list stands for several values of one predicate."""
    lists = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
    return [{"predicate": name, "object": each} for name, value in lists.items() for each in value]


def event(entity, **values):
    return json.dumps({"id": entity, "triples": triples(**values)}).encode()


def values_of(state):
    """By predicate, without the hierarchy's."""
    found = {}
    for triple in state["triples"]:
        if not triple["predicate"].startswith("hierarchy."):
            found.setdefault(triple["predicate"], []).append(triple["object"])
    return found


class Graph:
    def __init__(self, client, connection):
        self.client, self.nc, self.js = client, connection, connection.jetstream(timeout=30)

    @classmethod
    @contextlib.asynccontextmanager
    async def of(cls, engine):
        async with engine.client() as client, engine.nats() as connection:
            yield cls(client, connection)

    async def __call__(self, action, **fields):
        return await self.client.call("e_entity", action=action, **fields)

    async def refusal(self, action, **fields):
        return await refusal(self(action, **fields))

    async def pages(self, action, field, **fields):
        return [each async for page in self.client.pages("e_entity", action=action, **fields) for each in page[field]]

    async def state(self, entity):
        return next(iter((await self("read", ids=[entity]))["entities"]), None)

    async def listening(self):
        async def healthy():
            return (await self.client.status()).details["graph"]["healthy"]

        await eventually(healthy)

    async def publish(self, *events, subject=SENSORS):
        """Returns once nothing is pending."""
        await self.listening()
        for data in events:
            await self.js.publish(subject, data)
        await self.client.until_idle()

    async def in_bucket(self, entity):
        with contextlib.suppress(nats.js.errors.NotFoundError):
            return json.loads((await (await self.js.key_value("ENTITY_STATES")).get(entity)).value)
