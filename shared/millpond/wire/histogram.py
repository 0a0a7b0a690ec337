"""`e_timeline` `histogram`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from millpond.wire.gather import Bounded, Order, TimeField

Grain = Literal["minute", "hour", "day", "week", "month", "year"]


class CountOverTime(Bounded, frozen=True, kw_only=True):
    order_by: Annotated[Order, Meta(description="Chooses the time to count by")] = "ingest_time_desc"
    time_field: TimeField = "either"
    max_buckets: Annotated[int, Meta(ge=2, le=1000)] = 100


class Bucket(Struct, frozen=True):
    """`end` is excluded. From `day` up, both are calendar dates."""

    start: str
    end: str
    count: int


class Histogram(Struct, frozen=True, kw_only=True):
    buckets: list[Bucket]
    """Oldest first, with no gaps, from the earliest record to the latest."""
    grain: Grain | None
    total: int
    undated: int
    """Records that pass the filters but have no content time, and so lie in no window."""
    timezone: str
