from millpond_services.graph.health import ErrorRate


def test_only_a_sustained_share_of_errors_is_unhealthy():
    rate = ErrorRate()
    rate.count(0, 500, now=0)
    assert rate.trouble(now=1) is None
    for second in range(1, 10):
        rate.count(1, 2, now=second)
    assert "518 of" in rate.trouble(now=10)
    assert rate.trouble(now=70) is None
    rate.count(1000, 0, now=11)
    assert rate.trouble(now=12) is None
