"""A blocking HTTP request, for servers that may refuse while they start."""

import urllib.error
import urllib.request


def status_and_text(url, *, timeout=None, **request):
    """Whatever the status. Raises `OSError` if nothing answers."""
    try:
        answer = urllib.request.urlopen(urllib.request.Request(url, **request), timeout=timeout)
    except urllib.error.HTTPError as refusal:
        answer = refusal
    with answer:
        return answer.status, answer.read().decode()
