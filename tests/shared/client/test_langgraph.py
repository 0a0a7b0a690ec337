from typing import TypedDict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from millpond.client import BlockingClient
from millpond.client.langgraph import MillpondStore

labels = st.sampled_from(["a", "A", "b:c", "水", " "])
namespaces = st.lists(labels, min_size=1, max_size=3).map(tuple)
values = st.fixed_dictionaries({"n": st.integers(0, 3), "in": st.fixed_dictionaries({"tag": labels})})
writes = st.lists(st.tuples(namespaces, st.sampled_from(["k", "K", '"]']), st.none() | values), max_size=8)
filters = st.sampled_from([None, {"n": 1}, {"n": {"$gte": 1, "$lt": 3}}, {"in": {"tag": "a"}}, {"n": {"$ne": 0}}])


@pytest.fixture(scope="module")
def blocking(engine):
    with BlockingClient(engine.nats_url, token=engine.token) as client:
        yield client


def test_it_answers_as_langgraphs_own_store_does(blocking, lane):
    lanes = (f"{lane}-{number}" for number in range(10**6))

    @settings(max_examples=25)
    @given(writes, namespaces, filters, st.sampled_from([None, 1, 2]))
    def compare(written, probe, wanted, depth):
        def answers(store):
            for namespace, key, value in written:
                store.delete(namespace, key) if value is None else store.put(namespace, key, value)
            held = {item.namespace for item in store.search((), limit=100)}

            def listed(**how):
                # LangGraph's own store goes on listing a namespace that was emptied or only looked at.
                return held & set(store.list_namespaces(**how))

            return [
                sorted((i.namespace, i.key, str(i.value)) for i in store.search(probe[:1], filter=wanted, limit=100)),
                listed(prefix=("*", probe[0])),
                listed(suffix=probe[-1:]),
                {each[:depth] for each in held} <= set(store.list_namespaces(max_depth=depth)),
                [(item := store.get(namespace, key)) and item.value for namespace, key, _ in written],
            ]

        assert answers(MillpondStore(blocking, next(lanes), wait="stored")) == answers(InMemoryStore())

    compare()


def test_pages_of_a_search_cover_it_and_other_records_in_the_lane_are_left_out(blocking, lane):
    store = MillpondStore(blocking, lane, wait="stored")
    blocking.ingest("Not an item", lane=lane)
    for number in range(7):
        store.put(("notes", "x"), str(number), {"n": number})
    store.put(("gone",), "k", {})
    store.delete(("gone",), "k")
    pages = [store.search((), limit=3, offset=offset) for offset in (0, 3, 6)]
    assert [item.key for page in pages for item in page] == list("6543210")
    assert store.list_namespaces(max_depth=1) == [("notes",)]


async def test_a_graph_recalls_by_meaning_what_an_earlier_run_stored(blocking, lane):
    class State(TypedDict):
        said: str
        recalled: list[str]

    async def remember(state: State, *, store: BaseStore):
        found = await store.asearch(("users", "ada"), query=state["said"], limit=1)
        await store.aput(("users", "ada"), state["said"], {"text": state["said"]})
        return {"recalled": [item.value["text"] for item in found]}

    store = MillpondStore(blocking, lane)
    await store.aput(("users", "ada"), "hidden", {"text": "Which pet do I have?"}, index=False)
    await store.aput(("users", "bo"), "other", {"text": "Which pet do I have?"})
    graph = StateGraph(State).add_node(remember).add_edge(START, "remember").compile(store=store)
    for said in ("My dog is a beagle", "The invoice is overdue"):
        await graph.ainvoke({"said": said})
    assert (await graph.ainvoke({"said": "Which pet do I have?"}))["recalled"] == ["My dog is a beagle"]
