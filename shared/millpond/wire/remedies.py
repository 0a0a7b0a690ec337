"""Adds to the decoder's account of a bad request what the caller can send instead."""

import re
from difflib import get_close_matches
from functools import cache

from msgspec import inspect

_UNKNOWN = re.compile(r"Object contains unknown field `(.*?)`(?: - at `.*`)?", re.DOTALL)
_PATH = re.compile(r" - at `\$([^`]*)`$")
_LONE_SURROGATE = re.compile(
    rb"\\ud[89ab][0-9a-f]{2}(?!\\ud[c-f])|(?<!\\ud[89ab][0-9a-f]{2})\\ud[c-f][0-9a-f]{2}", re.IGNORECASE
)
_described = cache(inspect.type_info)


def for_mismatch(message: str, kind: object) -> str:
    """`message` is that of the `ValidationError` from decoding as `kind`."""
    path = found[1] if (found := _PATH.search(message)) else ""
    told = message.replace("`$.", "`")
    if "matching regex '^sr_" in message:
        return f"{told}; use an `sr_id` as an answer gave it: sr_ and 32 hex digits"
    unknown = _UNKNOWN.fullmatch(message)
    if not unknown and not message.startswith("Invalid enum value"):
        return told
    match _type_at(kind, path):
        case inspect.StructType(fields=fields) if unknown:
            names = sorted(field.encode_name for field in fields)
            if close := get_close_matches(unknown[1][:100].lower(), names, n=1, cutoff=0.8):
                return f"{told}; did you mean `{close[0]}`?"
            return f"{told}; leave it out, or use one of: {', '.join(names)}"
        case inspect.LiteralType(values=values):
            return f"{told}; use one of: {', '.join(map(str, values))}"
    return told


def for_malformed(body: bytes, error: Exception) -> str:
    """The decoder reports half a surrogate pair as if the body had been cut short."""
    cause = str(error)
    # An escaped backslash starts no escape of its own.
    if re.search("truncated|surrogate", cause) and (found := _LONE_SURROGATE.search(body.replace(b"\\\\", b"  "))):
        cause = f"a lone surrogate at byte {found.start()}, as when text is cut inside an emoji; remove it"
    return f"the body is not valid JSON in UTF-8 ({cause})"


def _type_at(kind: object, path: str) -> inspect.Type | None:
    here = _bare(_described(kind))
    for name in re.findall(r"\.(\w+)", path):
        fields = here.fields if isinstance(here, inspect.StructType) else ()
        here = next((_bare(field.type) for field in fields if field.encode_name == name), None)
    return here


def _bare(kind: inspect.Type) -> inspect.Type | None:
    """Without the annotations, lists and `| None` around it."""
    match kind:
        case inspect.Metadata(type=inner) | inspect.ListType(item_type=inner):
            return _bare(inner)
        case inspect.UnionType(types=types):
            others = [each for each in types if not isinstance(each, inspect.NoneType)]
            return _bare(others[0]) if len(others) == 1 else None
    return kind
