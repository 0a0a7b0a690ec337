"""Turns text in any script into keyword terms."""

import unicodedata
from collections import Counter
from hashlib import blake2b
from itertools import chain, pairwise

import regex
import Stemmer

# Scripts written without spaces, and Hangul, which glues particles to its words, are indexed as characters and pairs.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}--\p{{Variation_Selector}}]+"
_TOKEN = regex.compile(
    rf"(?P<run>{_UNSPACED}+)|(?P<word>{_WORD}(?:(?:[-_./:@]|::){_WORD})*)(?P<sign>\+\+|#(?!\w))?"
    r"|\p{Extended_Pictographic}",
    regex.V1,
)
_PART = regex.compile(_WORD, regex.V1)
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Hebrew}\p{Arabic}])\p{Mn}+|[\u00ad\u200c\u200d\u2060]")
_CYRILLIC = regex.compile(r"\p{Cyrillic}")
_ENGLISH, _RUSSIAN = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)
_LONGEST_TERM = 48

FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could d did
    didn do does doesn doing don during each for from had has have having he her here hers herself him himself his how
    i if in into is isn it its itself just ll m me might more most must my myself no nor not of off on once only or
    other our ours out over own re s shall she should so some such t than that the their theirs them themselves then
    there these they this those through to too under until up us ve very was wasn we were what when where which while
    who whom whose why will with would you your yours""".split()  # noqa: SIM905
)


def fold(text: str) -> str:
    """The form in which two spellings that differ only in case or Unicode composition are equal."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def bounded(term: str) -> str:
    """A term that is short enough for an index key."""
    return term if len(term) <= _LONGEST_TERM else "#" + blake2b(term.encode(), digest_size=16).hexdigest()


def stem(word: str) -> str:
    return bounded((_RUSSIAN if _CYRILLIC.match(word) else _ENGLISH).stemWord(word))


def unaccented(text: str) -> str:
    """Folded too: the text from which words are read."""
    if (text := fold(text)).isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def trace_of(term: str) -> str:
    """Letters that any `unaccented` text with this term holds. Stemming respells some endings, and Russian's yo."""
    return "" if term.startswith("#") else term.partition("\N{CYRILLIC SMALL LETTER IE}")[0].rstrip("eily")


def _read(piece: str) -> tuple[tuple[str, str], ...]:
    piece = unaccented(piece)
    if piece.isascii() and (word := piece.strip(",.!?")).isalnum():
        return ((word, bounded(_ENGLISH.stemWord(word))),)
    found: list[tuple[str, str]] = []
    for token in _TOKEN.finditer(piece):
        if run := token["run"]:
            found += [(gram, gram) for gram in chain(run, map("".join, pairwise(run)))]
            continue
        parts = _PART.findall(token[0]) if token["word"] else []
        found += [(part, stem(part)) for part in parts]
        if parts != [token[0]]:
            found.append((token[0], bounded(token[0])))
    return tuple(found)


class _Terms(dict[str, tuple[str, ...]]):
    """The terms of the short pieces of text seen lately. A plain look-up is several times quicker than `lru_cache`."""

    def __missing__(self, piece: str) -> tuple[str, ...]:
        found = tuple([term for _, term in _read(piece)])
        if len(piece) < 40:
            if len(self) >= 1 << 16:
                self.clear()
            self[piece] = found
        return found


_terms = _Terms().__getitem__


def words(text: str) -> list[tuple[str, str]]:
    """Each word, folded, with its term. An identifier such as ERR-4471-QX yields its parts and itself."""
    return [pair for piece in text.split() for pair in _read(piece)]


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(map(_terms, text.split())))


def term_counts(text: str) -> dict[str, int]:
    return Counter(terms(text))
