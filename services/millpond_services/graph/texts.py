"""Keeps a record of the text of each entity that came through a `searchable` port."""

from functools import partial
from types import NoneType

from millpond.logs import log
from millpond.retry import persist
from millpond_services.api.intake import Intake
from millpond_services.graph.signal import Signal
from millpond_services.node import Node
from millpond_services.store.tables.entity_feeds import CheckText, Texts, TextsDue


async def keep_texts(node: Node, changed: Signal) -> None:
    intake = Intake(node.broker)
    await intake.listen()
    busy = True
    while True:
        wrote = await persist(partial(_write_some, node, intake, fresh=busy), "entity_texts_waiting")
        busy = wrote or await changed.wait()


async def _write_some(node: Node, intake: Intake, *, fresh: bool) -> bool:
    due = await node.stores.ask(TextsDue(), Texts, fresh=fresh)
    writes = {entity: write for entity, write in zip(due.entities, due.writes, strict=True) if write}
    answers = await intake.submit(list(writes.values()))
    problems = {entity: answer.problem for entity, answer in zip(writes, answers, strict=True) if answer.problem}
    # A conflict is an erasure since the text was read, and the check below asks for it anew.
    refused = {entity: problem for entity, problem in problems.items() if problem.code != "conflict"}
    for problem in refused.values():
        log.warning("entity_text_refused", code=problem.code)
    await node.stores.commit([CheckText(entity, entity in refused) for entity in due.entities], NoneType)
    return bool(due.entities)
