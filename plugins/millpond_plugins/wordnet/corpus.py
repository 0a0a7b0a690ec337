"""Finds WordNet's files and opens them with nltk."""

import io
import mmap
import os
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import nltk.data
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from millpond.errors import SetupError

_FOLDERS = ("/usr/share/wordnet", "/opt/homebrew/opt/wordnet/dict", "/usr/local/opt/wordnet/dict")

# The lexicographer files in the order of their numbers, as WordNet's lexnames(5) gives them. Debian omits the list.
_NOUNS = """Tops act animal artifact attribute body cognition communication event feeling food group location motive
object person phenomenon plant possession process quantity relation shape state substance time"""
_VERBS = """body change cognition communication competition consumption contact creation emotion motion perception
possession social stative weather"""
_CATEGORIES = [
    *("adj.all", "adj.pert", "adv.all"),
    *(f"noun.{name}" for name in _NOUNS.split()),
    *(f"verb.{name}" for name in _VERBS.split()),
    "adj.ppl",
]


class Corpus(WordNetCorpusReader):  # type: ignore[misc]
    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{number} {name} 0\n" for number, name in enumerate(_CATEGORIES)))
        # nltk's own reader decodes and seeks in Python, which takes seconds at start-up. The files are ASCII.
        return (Path(self.root) / file).open(encoding="latin-1", newline="")

    def readings(self, word: str) -> list[tuple[str, str]]:
        """Every (lemma, part of speech). The public `morphy` stops at the first, which makes "saw" its own lemma."""
        return [(lemma, part) for part in "nvar" for lemma in self._morphy(word, part)]

    def category(self, lemma: str, part: str) -> str:
        """Of the commonest sense. It is a data line's second field; building the synset costs ten times as much."""
        offset = self._commonest[part][lemma]
        return _CATEGORIES[int(self._data(part)[offset + 9 : offset + 11])]

    @cache  # noqa: B019 - there is one corpus, for the life of the process
    def _data(self, part: str) -> mmap.mmap:
        with self.open(f"data.{self._FILEMAP[part]}") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def _load_lemma_pos_offset_map(self) -> None:
        """nltk keeps every sense of every phrase, in 60 MB. Single words' parts of speech and first senses will do."""
        self._lemma_pos_offset_map: dict[str, str] = {}
        self._commonest: dict[str, dict[str, int]] = {part: {} for part in self._FILEMAP}
        for part, name in self._FILEMAP.items():
            with self.open(f"index.{name}") as index:
                for lemma, _, senses, *rest in (line.split() for line in index if not line.startswith(" ")):
                    if "_" not in lemma:
                        self._lemma_pos_offset_map[lemma] = self._lemma_pos_offset_map.get(lemma, "") + part
                        self._commonest[part][lemma] = int(rest[-int(senses)])

    def _scan_satellites(self) -> None:
        """Only synset names need this pass over every adjective."""
        self.satellite_offsets: set[int] = set()

    def map_wn(self, version: str = "wordnet") -> None:
        """Only the multilingual data needs this map to WordNet 3.0."""


def wordnet_folder() -> Path:
    """`WNSEARCHDIR`, WordNet's own variable, or where the system or nltk's downloader puts it."""
    candidates = [os.environ.get("WNSEARCHDIR"), *_FOLDERS, *(f"{path}/corpora/wordnet" for path in nltk.data.path)]
    for candidate in candidates:
        if candidate and (Path(candidate) / "data.noun").exists():
            return Path(candidate).resolve()
    raise SetupError("WordNet is not installed; run `apt-get install wordnet-base` or `brew install wordnet`")


def open_corpus() -> Corpus:
    folder = str(wordnet_folder())
    nltk.data.path.append(folder)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        return Corpus(folder, None)
