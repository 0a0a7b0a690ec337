import numpy as np
import pytest

from millpond.wire.plugins import Embedded
from millpond_services.query.vector_index import EXACT_ROWS, VectorIndex
from millpond_services.store.database import Database
from millpond_services.store.tables import lanes
from millpond_services.store.tables.vectors import VECTORS, Model
from millpond_services.vector_rows import pack, unpack

MANY = EXACT_ROWS + 2000


def stored(vector):
    return pack([Embedded([1], vector.astype("<f2").tobytes())])[0]


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize(
    ("count", "width", "common"), [(500, 384, 0), (MANY, 384, 0), (MANY, 384, 12), (MANY, 3072, 0), (MANY, 50, 0)]
)
def test_it_finds_what_an_exact_scan_finds_through_filters_and_changes(tmp_path, count, width, common):
    """`common` is the weight of a direction that all vectors share, as those of the E5 models do."""
    chance, model = np.random.default_rng(5), Model("test", 1, width)
    topics, shared = chance.normal(size=(24, width)), common * chance.normal(size=width)

    def drawn(*shape):
        return unit(chance.normal(size=(*shape, 24)) @ topics + shared)

    vectors = drawn(count)
    database = Database(tmp_path, [VECTORS])

    def write(docs):
        with database.write() as txn:
            for doc in docs:
                VECTORS.put(txn, model.prefix + lanes.place_of(1, doc), stored(vectors[doc]))

    write(range(count // 2))
    with database.read() as txn:
        index = VectorIndex(txn, model, 1, count // 2)
    vectors[:100] = drawn(100)
    index.outdated = {*range(100), *range(count // 2, count)}
    write(index.outdated)
    hits = []
    with database.read() as txn:
        index.refresh(txn, count)
        for share in (1, 0.05) * 10:
            question, allowed = drawn(), chance.random(count) < share
            exact = np.argsort(np.where(allowed, -vectors @ question, 9))[:10]
            docs = index.nearest(txn, question, (allowed, 50))
            assert allowed[docs].all()
            assert index.cosines(txn, question, docs)[0] == pytest.approx(vectors[docs] @ question, abs=5e-3)
            hits.append(np.isin(exact, docs).mean())
    database.close()
    assert np.mean(hits) >= 0.98


def test_its_codes_are_fitted_again_once_the_lane_has_outgrown_them(tmp_path):
    chance, model = np.random.default_rng(6), Model("test", 1, 32)
    vectors = unit(chance.normal(size=(5 * MANY, model.width)))
    database, index, worn = Database(tmp_path, [VECTORS]), None, []
    for start in range(0, len(vectors), MANY):
        with database.write() as txn:
            for doc in (docs := range(start, start + MANY)):
                VECTORS.put(txn, model.prefix + lanes.place_of(1, doc), stored(vectors[doc]))
            if index is None:
                index = VectorIndex(txn, model, 1, docs.stop)
            else:
                index.outdated = set(docs)
                index.refresh(txn, docs.stop)
        worn.append(index.worn)
    database.close()
    assert worn == [False, False, False, False, True]


def test_rows_of_any_width_and_scale_keep_their_direction_and_bad_numbers_do_no_harm():
    chance = np.random.default_rng(7)
    given = [chance.normal(size=shape) * scale for shape, scale in [((3, 384), 1), ((1, 7), 900), ((2, 64), 1e-3)]]
    bad = np.array([[0, 0], [np.nan, 1], [np.inf, 1]])
    answers = [Embedded([1] * len(rows), rows.astype("<f2").tobytes()) for rows in [*given, bad]]
    *packed, packed_bad = pack(answers)
    for rows, kept in zip(given, packed, strict=True):
        assert (unpack(kept, rows.shape[1]) * unit(rows)).sum(axis=1) == pytest.approx(1, abs=2e-4)
    assert unpack(packed_bad, 2).tolist() == [[0, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize("spread", [0, 0.05])
def test_a_few_records_are_found_among_many_that_are_all_alike(tmp_path, spread):
    chance, model = np.random.default_rng(8), Model("test", 1, 384)
    alike = chance.normal(size=model.width) + spread * chance.normal(size=(MANY, model.width))
    vectors = unit(np.concatenate([alike, chance.normal(size=(5, model.width))]))
    database, odd = Database(tmp_path, [VECTORS]), np.arange(len(vectors)) >= MANY
    with database.write() as txn:
        for doc, vector in enumerate(vectors):
            VECTORS.put(txn, model.prefix + lanes.place_of(1, doc), stored(vector))
            if doc == MANY - 1:
                index = VectorIndex(txn, model, 1, MANY)
        index.outdated = set(np.flatnonzero(odd).tolist())
        index.refresh(txn, len(vectors))
        everything = np.ones(len(vectors), bool)
        assert len(index.nearest(txn, vectors[0], (everything, 50))) == 50
        assert sorted(index.nearest(txn, vectors[0], (odd, 50))) == np.flatnonzero(odd).tolist()
        assert all(doc in index.nearest(txn, vectors[doc], (everything, 50)) for doc in np.flatnonzero(odd))
    database.close()


def test_searches_that_share_a_scan_find_what_each_would_alone_even_far_from_the_question(tmp_path):
    chance, model = np.random.default_rng(9), Model("test", 1, 384)
    topics, chunks = chance.normal(size=(24, model.width)), chance.integers(1, 4, MANY)
    vectors = [unit(chance.normal(size=(count, 24)) @ topics) for count in chunks]
    question = unit(chance.normal(size=24) @ topics)
    closest = np.array([(each @ question).max() for each in vectors])
    masks = [np.ones(MANY, bool), chance.random(MANY) < 0.4, closest < np.median(closest), np.arange(MANY) < 7]
    database = Database(tmp_path, [VECTORS])
    with database.write() as txn:
        for doc, each in enumerate(vectors):
            VECTORS.put(txn, model.prefix + lanes.place_of(1, doc), b"".join(map(stored, each)))
        index = VectorIndex(txn, model, 1, MANY)
        found = np.split(index.nearest(txn, question, *((mask, 50) for mask in masks)), [50, 100, 150])
        for mask, docs in zip(masks, found, strict=True):
            assert mask[docs].all()
            assert np.sort(closest[docs])[-5:] == pytest.approx(np.sort(closest[mask])[-5:], abs=0.01)
        whole = index.cosines(txn, question, found[0])[1]
        assert whole == pytest.approx(unit(np.array([vectors[doc].sum(axis=0) for doc in found[0]])), abs=5e-3)
    database.close()


@pytest.mark.parametrize(("count", "share", "worn"), [(800, 0.1, False), (800, 0.2, True), (MANY, 0.2, False)])
def test_replaced_rows_wear_out_whole_vectors_sooner_than_codes(tmp_path, count, share, worn):
    model, database = Model("test", 1, 32), Database(tmp_path, [VECTORS])
    with database.write() as txn:
        for doc, vector in enumerate(unit(np.random.default_rng(7).normal(size=(count, model.width)))):
            VECTORS.put(txn, model.prefix + lanes.place_of(1, doc), stored(vector))
        index = VectorIndex(txn, model, 1, count)
        index.outdated = set(range(int(share * count)))
        index.refresh(txn, count)
    database.close()
    assert index.worn == worn
