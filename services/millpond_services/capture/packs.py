"""Groups what is sent to the broker, which may allow no more than 12 MiB a message."""

from collections.abc import Iterable, Iterator

import msgspec

from millpond import limits

PACK_BYTES = 2 * limits.MIB


def packs[T](items: Iterable[T]) -> Iterator[list[T]]:
    pack: list[T] = []
    size = 0
    for item in items:
        pack.append(item)
        size += len(msgspec.msgpack.encode(item))
        if size >= PACK_BYTES or len(pack) == limits.RECORDS_PER_REQUEST:
            yield pack
            pack, size = [], 0
    if pack:
        yield pack
