"""Bytes as text."""

import codecs
import io
from typing import BinaryIO, TextIO

_SAMPLE_BYTES = 1 << 20


def encoding_of(data: bytes) -> str | None:
    """None if `data`, which may stop in the middle of a character, is not text."""
    text, _ = codecs.utf_8_decode(data, "replace", len(data) < _SAMPLE_BYTES)
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    # A detector rules UTF-8 out at one damaged byte, which would garble every other accent.
    if not damaged or damaged * 3 <= len(text) - len(text.encode("ascii", "ignore")):
        return "utf-8-sig"
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(data, encoding_era=era, prefer_superset=True, max_bytes=_SAMPLE_BYTES)["encoding"]


def decode(data: bytes, declared: str | None = None) -> str:
    """In the charset that the sender `declared`, if that is a real one. Undecodable bytes become U+FFFD."""
    try:
        return data.decode(declared or encoding_of(data) or "utf-8", "replace")
    except LookupError, ValueError:
        return decode(data)


def open_text(file: BinaryIO) -> TextIO:
    """Line ends are kept as they are, and an undecodable byte becomes a lone surrogate, which spoils only its row."""
    encoding = encoding_of(file.read(_SAMPLE_BYTES))
    file.seek(0)
    return io.TextIOWrapper(file, encoding or "utf-8", "surrogateescape", newline="")
