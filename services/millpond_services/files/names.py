"""Names for the things in a file that stay the same from one reading to the next."""

import re
from collections import Counter
from hashlib import blake2b
from urllib.parse import quote

_LONGEST = 200
_BASE = re.compile(r"^.*(?=#[0-9a-f]{24}(;\d+)?$)")


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


def without_base(name: str) -> str:
    """What stays of the name that `Names` made from a digest when its file moves. Any other name stays whole."""
    return _BASE.sub("", name)


class Names:
    """`base#name`, and a number after a name that was given before, so that two equal things stay two."""

    def __init__(self, base: str) -> None:
        self._base = base if len(base) <= 1500 else digest(base.encode(errors="surrogatepass"))
        self._seen: Counter[str] = Counter()

    def next(self, name: str | bytes) -> str:
        data = name.encode(errors="surrogatepass") if isinstance(name, str) else name
        text = quote(data, safe="@/:?=") if len(data) <= _LONGEST else ""
        text = text if 0 < len(text) <= _LONGEST else digest(data)
        self._seen[text] += 1
        return f"{self._base}#{text}" + (f";{self._seen[text]}" if self._seen[text] > 1 else "")
