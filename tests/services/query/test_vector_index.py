import numpy as np
import pytest

from millpond_services.query.vector_index import EXACT_ROWS, VectorIndex
from millpond_services.store.database import Database
from millpond_services.store.tables import lanes
from millpond_services.store.tables.vectors import VECTORS, Model

MODEL = Model("test", 1, 384)


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("count", [500, EXACT_ROWS + 2000])
def test_it_finds_what_an_exact_scan_finds_through_filters_and_changes(tmp_path, count):
    chance = np.random.default_rng(5)
    topics = chance.normal(size=(24, MODEL.width))
    vectors = unit(chance.normal(size=(count, 24)) @ topics)
    database = Database(tmp_path, [VECTORS])

    def write(docs):
        with database.write() as txn:
            for doc in docs:
                VECTORS.put(txn, MODEL.prefix + lanes.place_of(1, doc), vectors[doc].astype("<f2").tobytes())

    write(range(count // 2))
    with database.read() as txn:
        index = VectorIndex(txn, MODEL, 1)
    vectors[:100] = unit(chance.normal(size=(100, 24)) @ topics)
    index.outdated = {*range(100), *range(count // 2, count)}
    write(index.outdated)
    hits = []
    with database.read() as txn:
        index.refresh(txn, count)
        for share in (1, 0.05) * 10:
            question, allowed = unit(chance.normal(size=24) @ topics), chance.random(count) < share
            exact = np.argsort(np.where(allowed, -vectors @ question, 9))[:10]
            docs = index.nearest(txn, question, allowed, 50)
            assert allowed[docs].all()
            assert index.cosines(txn, question, docs)[0] == pytest.approx(vectors[docs] @ question, abs=2e-3)
            hits.append(np.isin(exact, docs).mean())
    database.close()
    assert np.mean(hits) >= 0.98
