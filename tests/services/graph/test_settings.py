import json

import pytest

from millpond.config.load import load_config
from millpond.errors import SetupError
from tests.support.entities import port


def graph_settings(folder, block):
    (folder / "settings.yaml").write_text(f"graph: {json.dumps(block, indent=2)}")
    return load_config(folder).settings.graph


def test_a_json_block_is_laid_over_the_shipped_settings(tmp_path):
    outputs = [{"name": "states", "config": {"kind": "kv-write", "bucket": "MINE"}}]
    inputs = [port("a.*", interface={"type": "t.v1"}), port("b.>", searchable=True)]
    settings = graph_settings(tmp_path, {"ports": {"inputs": inputs, "outputs": outputs}, "enable_hierarchy": True})
    assert [(subject, each.text_lane) for subject, each in settings.ports.subjects] == [
        ("a.*", None),
        ("b.>", "default"),
    ]
    assert (settings.ports.buckets, settings.ingest_lanes, settings.enable_type_siblings) == (["MINE"], 8, True)


@pytest.mark.parametrize(
    ("inputs", "named"),
    [
        ([port("a.*"), port("a.b")], "overlap"),
        ([port("millpond.ingest")], "the engine uses"),
        ([port(">")], "subjects"),
        ([port("a b")], "subjects"),
        ([port("a", lane="x")], "searchable"),
        ([port("a", kind="kafka")], "kind"),
    ],
)
def test_a_bad_port_stops_start_up_by_name(tmp_path, inputs, named):
    with pytest.raises(SetupError, match=rf"settings\.yaml.*{named}"):
        graph_settings(tmp_path, {"ports": {"inputs": inputs}})
