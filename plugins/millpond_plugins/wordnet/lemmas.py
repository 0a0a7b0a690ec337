"""A word's likeliest lemma and category, out of context."""

from collections import Counter
from functools import lru_cache

from millpond.wire.plugins import Extraction
from millpond.words import FUNCTION_WORDS
from millpond_plugins.wordnet.corpus import open_corpus

UNKNOWN = "unknown"
_PARTS_OF_SPEECH = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}


class Lemmatizer:
    def __init__(self) -> None:
        self._corpus = open_corpus()
        self._uses: Counter[tuple[str, str]] = Counter()
        with self._corpus.open("cntlist.rev") as counts:
            for line in counts:
                sense, _, uses = line.split()
                lemma, _, rest = sense.partition("%")
                self._uses[lemma, _PARTS_OF_SPEECH[rest[0]]] += int(uses)
        self.read = lru_cache(maxsize=1 << 16)(self._read)

    def _read(self, word: str) -> Extraction | None:
        """Of the readings that WordNet allows, the one used most in its tagged texts. None for a function word."""
        if word in FUNCTION_WORDS:
            return None
        readings = self._corpus.readings(word)
        if not readings:
            return Extraction(UNKNOWN, word)
        lemma, part = max(readings, key=self._uses.__getitem__)
        return Extraction(self._corpus.category(lemma, part), lemma)
