import contextlib
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from millpond_services.store.database import Database
from millpond_services.store.tables import lanes, postings
from millpond_services.store.tables.postings import FRONTS, NARROW_BITS, POSTINGS, TAG, WIDE_BITS, WORD, Front

TERMS = ["a", "ab", "b", "é", "水"]
DOCS = st.builds(
    lambda block, at: (block << NARROW_BITS) + at, st.sampled_from([0, 1, 7, 8, 9, 10, 17, 30]), st.integers(0, 2)
)
WRITES = st.lists(
    st.tuples(
        st.sampled_from([1, 1, 1, 2]),
        DOCS,
        st.sampled_from([WORD, WORD, TAG]),
        st.dictionaries(st.sampled_from(TERMS), st.integers(1, 3)),
    ),
    max_size=40,
)


@contextlib.contextmanager
def written(writes, per_transaction):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Database(Path(folder), postings.PART.tables, sync=False)) as database,
    ):
        for start in range(0, len(writes), per_transaction):
            with database.write() as txn:
                for lane, doc, space, weights in writes[start : start + per_transaction]:
                    postings.index(txn, lanes.place_of(lane, doc), space, weights)
        with database.read() as txn:
            yield txn


def listed(terms, each):
    counts, rows = postings.unpack(each)
    owners = [term for term, count in zip(terms, counts, strict=True) for _ in range(count)]
    return Counter((term, *row) for term, row in zip(owners, rows.tolist(), strict=True))


@settings(max_examples=150)
@given(WRITES, st.booleans(), st.integers(2, 40))
def test_each_posting_is_found_once_and_the_rows_do_not_depend_on_where_transactions_end(writes, in_order, size):
    writes = sorted(writes, key=lambda write: write[1]) + writes[:10] if in_order else writes
    latest = {(lane, doc, space): weights for lane, doc, space, weights in writes}
    with written(writes, 1) as one_by_one, written(writes, size) as txn:
        assert all(list(table.scan(txn)) == list(table.scan(one_by_one)) for table in postings.PART.tables)
        expected = Counter(
            (term, doc, weight)
            for (lane, doc, space), weights in latest.items()
            for term, weight in weights.items()
            if (lane, space) == (1, WORD)
        )
        assert listed(TERMS, postings.read(txn, 1, TERMS, WORD)) == expected
        for block in postings.blocks(31 << NARROW_BITS):
            rows = list(postings.terms_in(txn, 1, block, WORD, "", ""))
            terms = [term for term, _ in rows]
            assert terms == sorted(terms)
            assert listed(terms, [packed for _, packed in rows]) == Counter(
                each for each in expected if each[1] >> WIDE_BITS == block
            )


def test_a_growing_lane_keeps_few_narrow_blocks_even_if_every_record_brings_a_new_term():
    writes = [(1, doc, WORD, {"common": 1, f"only{doc}": 1}) for doc in range(0, 40 << NARROW_BITS, 64)]
    with written(writes, 100) as txn:
        assert FRONTS.get(txn, lanes.lane_prefix(1) + WORD) == Front(31, 39)
        assert sum(key.endswith(b"common") for key, _ in POSTINGS.scan(txn)) == 4 + 9
