"""From a captured payload to records: the router, and the processors that it runs."""
