import nats
import pytest

from millpond.credentials import broker_options
from millpond.errors import SetupError


def test_the_owners_token_goes_to_the_broker_only_as_a_last_resort(monkeypatch):
    assert broker_options("nats://pond", "owner")["token"] == "owner"
    assert "token" not in broker_options("nats://engine:secret@pond", "owner")
    monkeypatch.setenv("MILLPOND_NATS_USER", "engine")
    monkeypatch.setenv("MILLPOND_NATS_PASSWORD", "pond-secret")
    assert "token" not in broker_options("nats://pond", "owner")


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"USER": "engine"}, "set both"),
        ({"USER": "engine", "PASSWORD": "x", "TOKEN": "y"}, "only one of"),
        ({"TOKEN_FILE": "/no/such/file"}, "MILLPOND_NATS_TOKEN_FILE must name a file"),
        ({"TOKEN": "x", "TOKEN_FILE": __file__}, "not both"),
        ({"CA": __file__}, "PEM files"),
        ({"KEY": __file__}, "needs MILLPOND_NATS_CERT"),
        ({"CREDS": nats.__file__}, "no user's seed"),
    ],
)
def test_credentials_that_make_no_sense_are_named(monkeypatch, env, message):
    for name, value in env.items():
        monkeypatch.setenv(f"MILLPOND_NATS_{name}", value)
    with pytest.raises(SetupError, match=message):
        broker_options("nats://pond", None)
