import pytest

from millpond.config.load import load_config
from millpond.errors import SetupError

SEVEN = ["validate", "persist", "agent_properties", "plugin_wordnet", "plugin_chrono", "embed", "archive"]


def test_the_shipped_profile_runs_seven_components_and_leaves_duckling_alone():
    config = load_config()
    assert config.profile.ingest == SEVEN
    assert config.profile.date_reader == "chrono"
    assert "duckling" in config.plugins
    assert not {"duckling", "json_leaf"} & set(config.used_plugins)


def test_the_keyword_profile_needs_no_model(monkeypatch):
    monkeypatch.setenv("PIPELINE_PROFILE", "keyword_v1")
    assert load_config().used_plugins == ["wordnet", "chrono"]


def test_an_entry_is_laid_over_the_shipped_one_field_by_field(tmp_path):
    (tmp_path / "plugins.yaml").write_text(
        "plugins:\n  chrono:\n    url: http://127.0.0.1:9/x/invoke\n    version: 2\n"
    )
    config = load_config(tmp_path)
    assert config.plugins["chrono"].optional
    assert config.plugins["chrono"].health == "http://127.0.0.1:9/x/health"
    assert config.plan["plugin_chrono"] != load_config().plan["plugin_chrono"]
    assert config.plan["plugin_wordnet"] == load_config().plan["plugin_wordnet"]


@pytest.mark.parametrize(
    ("file", "text", "named"),
    [
        ("plugins", "plugins: {odd: {type: summarize, url: 'http://127.0.0.1:9'}}", "plugins.odd.*type"),
        ("plugins", "plugins: {chrono: {timeot: 5}}", "plugins.chrono.*timeot"),
        ("plugins", "plugins: {chrono: {json_input: tree}}", "plugins.chrono.*json_input"),
        ("plugins", "chrono: {timeout: 5}", "chrono: unknown section"),
        ("plugins", "plugins:\n  chrono: {timeout: 5}\n  chrono: {retries: 1}", "`chrono` is given twice"),
        ("plugins", "plugins: [", "line"),
        ("profiles", "profiles: {mine: {ingest: [validate, persist, agent_properties, plugin_x]}}", "mine.*plugin_x"),
        ("profiles", "profiles: {retrieval_v1: {ingest: [persist, validate]}}", "must start with validate"),
        ("profiles", "profiles: {retrieval_v1: {weights: {luck: 1}}}", "no signal `luck`"),
        ("profiles", "profiles: {timeline_v1: {date_reader: embed}}", "timeline_v1.*date_reader"),
        ("settings", "timezone: Mars/Olympus", "`timezone` is not a known zone"),
    ],
)
def test_a_bad_file_is_named_with_its_entry(tmp_path, file, text, named):
    (tmp_path / f"{file}.yaml").write_text(text)
    with pytest.raises(SetupError, match=f"(?s){file}.yaml.*{named}"):
        load_config(tmp_path)


@pytest.mark.parametrize(("variable", "value"), [("PIPELINE_PROFILE", "nope"), ("CRON_ENABLED", "maybe")])
def test_a_bad_variable_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(SetupError, match=variable):
        load_config()
