"""What the handlers of operations work with."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

from millpond.config.plugins import Encoding
from millpond_services.api.intake import Intake
from millpond_services.node import Node
from millpond_services.store.database import Txn
from millpond_services.store.freshness import Freshness
from millpond_services.store.store import Store
from millpond_services.store.tables.vectors import Model, find_model, serving_model


class Models(NamedTuple):
    usable: list[Model]
    """Those whose vectors can answer a question, the complete one first."""
    changing: bool


@dataclass(frozen=True)
class Engine:
    node: Node
    store: Store
    freshness: Freshness
    intake: Intake

    def read(self) -> AbstractContextManager[Txn]:
        """Do not await inside the block: the views move on with every write."""
        return self.store.database.read()

    def models(self) -> Models:
        version = self.node.config.plan.get("embed")
        with self.read() as txn:
            serving = serving_model(txn)
            if serving and serving.version == version:
                return Models([serving], changing=False)
            configured = find_model(txn, version or "")
        usable = [configured] if configured else []
        # Under a new version of the same name, the encoder can no longer give the old vectors.
        if version and serving and Encoding.of(serving.version).model != Encoding.of(version).model:
            usable.insert(0, serving)
        return Models(usable, changing=bool(version and serving))
