"""How much of an exact scan's first ten the vector index offers to `find`, in the store of a stopped engine."""

import asyncio
import contextlib
from itertools import islice
from statistics import fmean

import numpy as np

from millpond.wire.plugins import Embed
from millpond_plugins.embed.embedder import Embedder
from millpond_plugins.embed.workers import Workers
from millpond_services.query.arrays import rows_of
from millpond_services.query.find import DEPTH
from millpond_services.store.store import Store
from millpond_services.store.tables.vectors import VECTORS, serving_model
from millpond_services.vector_rows import unpack
from tests.benchmarks.loading import MODEL


def exact_cosines(txn, model, view, asked):
    """Document by question, each the closest of the document's chunks."""
    cosines, rows = (
        np.full((view.size, len(asked)), -1, np.float32),
        rows_of(txn, VECTORS, model.prefix, view.number, None),
    )
    while some := list(islice(rows, 20_000)):
        starts = np.cumsum([0] + [len(row) // model.width for _, row in some[:-1]])
        each = unpack(b"".join(row for _, row in some), model.width) @ asked.T
        cosines[[doc for doc, _ in some]] = np.maximum.reduceat(each, starts)
    return cosines


def vector_recall(data, lane, questions):
    """Over the whole lane, and under a filter that passes one record in a hundred."""
    answers = asyncio.run(Embedder(MODEL).embed([Embed(text, "question") for text in questions], Workers(), "main"))
    asked = np.array([np.frombuffer(each.vectors, "<f2") for each in answers], np.float32)
    with contextlib.closing(Store(data / "store")) as store, store.database.read() as txn:
        model, view = serving_model(txn), store.views.of(txn, lane)
        index, cosines = view.vectors(txn, model), exact_cosines(txn, model, view, asked)

        def recall(allowed, at):
            exact = np.argpartition(np.where(allowed, -cosines[:, at], 9), 10)[:10]
            return np.isin(exact, index.nearest(txn, asked[at], (allowed, DEPTH))).mean()

        masks = view.live, view.live & (np.arange(view.size) % 100 == 7)
        return [fmean(recall(allowed, at) for at in range(len(asked))) for allowed in masks]
