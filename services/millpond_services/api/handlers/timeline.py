"""`e_timeline`."""

from millpond.wire.audit import Changes
from millpond.wire.common import Page
from millpond.wire.gather import Timeline, TimelineFind, TimelineTraverse
from millpond.wire.histogram import CountOverTime, Histogram
from millpond_services.api.action import Action, Operation
from millpond_services.query import changed, timeline
from millpond_services.query.histogram import histogram

OPERATION = Operation(
    "e_timeline",
    "List records in time order. Without bounds, the window is read from `query`.",
    [
        Action("list", "All records in the window.", Timeline, Page, timeline.list_records),
        Action("intersect", "Those for which every `match` term holds.", Timeline, Page, timeline.intersect),
        Action("find", "Those about `query`.", TimelineFind, Page, timeline.find),
        Action("traverse", "Those that share a property with `sr_id`.", TimelineTraverse, Page, timeline.traverse),
        Action("changes", "Those made, changed or deleted `since` a time.", Changes, Page, changed.changed_records),
        Action("histogram", "How many lie in each stretch of the window.", CountOverTime, Histogram, histogram),
    ],
    "list",
)
