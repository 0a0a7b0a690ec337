import json

import pytest

from tests.support.entities import triples


@pytest.mark.slow
def test_an_entity_is_written_and_read_from_the_command_line(graph_engine, org):
    pump, tank = f"{org}.p.d.s.pump.1", f"{org}.p.d.s.tank.1"
    given = [f"--triple={json.dumps(triple)}" for triple in triples(feeds=tank, rpm=7, code="007")]
    assert "created" in graph_engine.cli("entity", "merge", pump, *given).stdout
    (state,) = json.loads(graph_engine.cli("entity", "read", pump, "--json").stdout)["entities"]
    assert [triple["object"] for triple in state["triples"][:3]] == ["007", tank, 7]
    assert pump in graph_engine.cli("entity", "neighbors", tank).stdout
