"""`e_gather`."""

from millpond.wire.common import Page
from millpond.wire.gather import Bounded, Context, ContextBlock, Find, Group, Groups, Total, Traverse
from millpond_services.api.action import Action, Operation
from millpond_services.query import sets
from millpond_services.query.context import context
from millpond_services.query.find import find
from millpond_services.query.groups import group

OPERATION = Operation(
    "e_gather",
    "Search records by meaning, word, property and time.",
    [
        Action("find", "The records that best answer `query`.", Find, Page, find),
        Action("context", "The same, as dated, cited text within `max_tokens`.", Context, ContextBlock, context),
        Action("intersect", "Records for which every `match` term holds, newest first.", Bounded, Page, sets.intersect),
        Action("union", "Records for which any `match` term holds, newest first.", Bounded, Page, sets.union),
        Action("count", "How many records match.", Bounded, Total, sets.count),
        Action("traverse", "Records that share properties with `sr_id`, rarest first.", Traverse, Page, sets.traverse),
        Action("group", "How many matching records have each value of `by`.", Group, Groups, group),
    ],
    "find",
)
