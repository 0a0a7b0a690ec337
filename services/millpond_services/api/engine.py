"""What the handlers of operations work with."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from millpond_services.api.intake import Intake
from millpond_services.node import Node
from millpond_services.store.database import Txn
from millpond_services.store.freshness import Freshness
from millpond_services.store.store import Store
from millpond_services.store.tables.vectors import Model, find_model


@dataclass(frozen=True)
class Engine:
    node: Node
    store: Store
    freshness: Freshness
    intake: Intake

    def read(self) -> AbstractContextManager[Txn]:
        """Do not await inside the block: the views move on with every write."""
        return self.store.database.read()

    def serving_model(self) -> Model | None:
        """The model whose vectors answer questions; None until there are some."""
        with self.read() as txn:
            return find_model(txn, self.node.config.plan.get("embed", ""))
