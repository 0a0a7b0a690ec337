import pytest

from millpond_services.gate import Denied, vetted


@pytest.mark.parametrize(
    "body",
    [
        '{"config": {"deliver_subject": "millpond.log"}}',
        '{"config": {"Deliver_Subject": "millpond.log"}}',
        '{"config": {"deliver_\\u017fubject": "millpond.log"}}',
        '{"config": {}, "CONFIG": {"deliver_subject": "millpond.log"}}',
        '{"config": {"deliver_subject": "_INBOX.a millpond.log"}}',
        "[]",
    ],
)
def test_the_gate_refuses_every_spelling_of_a_delivery_elsewhere(body):
    with pytest.raises(Denied):
        vetted("CONSUMER.CREATE.FEED", body.encode(), ["FEED"])


def test_the_gate_passes_on_only_what_it_has_read():
    twice = b'{"config": {"deliver_subject": "millpond.log"}, "config": {}}'
    assert vetted("CONSUMER.CREATE.FEED", twice, ["FEED"]) == b'{"config":{}}'
