"""What the handlers of operations work with."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from millpond.config.plugins import Encoding
from millpond_services.api.intake import Intake
from millpond_services.node import Node
from millpond_services.store.database import Txn
from millpond_services.store.freshness import Freshness
from millpond_services.store.store import Store
from millpond_services.store.tables.vectors import Model, find_model, serving_model


@dataclass(frozen=True)
class Engine:
    node: Node
    store: Store
    freshness: Freshness
    intake: Intake

    def read(self) -> AbstractContextManager[Txn]:
        """Do not await inside the block: the views move on with every write."""
        return self.store.database.read()

    def models(self) -> list[Model]:
        """Those whose vectors can answer a question, the complete one first; none until there are vectors."""
        version = self.node.config.plan.get("embed")
        with self.read() as txn:
            serving, configured = serving_model(txn), find_model(txn, version or "")
        # Under a new version of the same name, the encoder can no longer give the old vectors.
        if version and serving and Encoding.of(serving.version).model != Encoding.of(version).model:
            return [serving, configured] if configured else [serving]
        return [configured] if configured else []

    def changing_model(self) -> bool:
        with self.read() as txn:
            serving = serving_model(txn)
        return serving is not None and self.node.config.plan.get("embed") not in (None, serving.version)
