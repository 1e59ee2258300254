"""Split text in any script into normalised words."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, islice, pairwise

import numpy as np
import regex

from semtut.data.ragged import Ragged

_UNSPACED = regex.compile(
    r"(?:[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*)+"
)
_ACCENTED = regex.compile(r"[\p{Latin}\p{Greek}]")
_DROPPED = regex.compile(r"[\p{Cf}\p{Variation_Selector}\u0300-\u036f--\u200b]", regex.V1)
_SEPARATOR = regex.compile(r"[^\p{L}\p{M}\p{N}]")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f][^A-Za-z0-9]*")  # only these runs need the slow rules
_LETTER = regex.compile(r"\X")
_TEXTS_AT_ONCE = 1024
_END_OF_TEXT = "|"


class _Folding(dict[int, str]):
    """What each character becomes, worked out when ``str.translate`` first meets it."""

    def __missing__(self, code: int) -> str:
        folded = chr(code).casefold()
        if _ACCENTED.match(folded):
            folded = unicodedata.normalize("NFD", folded)
        self[code] = _SEPARATOR.sub(" ", _DROPPED.sub("", folded))
        return self[code]


_FOLDING = _Folding()
_ASCII_FOLDING = "".join(_FOLDING[code] for code in range(128)).encode() + bytes(range(128, 256))


def split_words(text: str) -> list[str]:
    """The words of ``text``: runs of letters and digits, without case or Latin and Greek accents.

    Scripts that are written without spaces give each character, and each two neighbours.

    >>> split_words("Café-au-lait, Ёлка!")
    ['cafe', 'au', 'lait', 'ёлка']
    >>> split_words("北京人")
    ['北', '北京', '京', '京人', '人']
    """
    return _fold(text).split()


def _fold(text: str) -> str:
    """The same words, with nothing but spaces between them."""
    if not text.isascii():
        text = _BEYOND_ASCII.sub(_fold_beyond_ascii, text)
    return text.encode().translate(_ASCII_FOLDING).decode()


def _fold_beyond_ascii(run: re.Match[str]) -> str:
    folded = unicodedata.normalize("NFKC", run[0]).translate(_FOLDING)
    return _UNSPACED.sub(_spaced, folded)


def _spaced(run: regex.Match[str]) -> str:
    """Each letter of a run, and each two neighbours, with spaces between them."""
    letters = run[0] if run[0].isalpha() else _LETTER.findall(run[0])  # marks stay with a letter
    pieces = [f" {letter} {letter}{following}" for letter, following in pairwise(letters)]
    return "".join(pieces) + f" {letters[-1]} "


@dataclass(frozen=True)
class Corpus:
    """Texts as numbers: ``words`` lists each distinct word once, and ``texts`` points into it.

    >>> corpus = Corpus.of(["to be or not to be", "be"])
    >>> corpus.words, corpus.texts.values.tolist()
    (['to', 'be', 'or', 'not'], [0, 1, 2, 3, 0, 1, 1])
    """

    words: list[str]
    texts: Ragged

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Corpus":
        """Split ``texts`` into words, and number each word by when it first occurs."""
        # Splitting a thousand texts in one call is faster than splitting each. A mark that folding
        # leaves in no text stands between them, and has the number -1.
        word_ids: dict[str, int] = defaultdict(count().__next__)
        word_ids[_END_OF_TEXT] = -1
        chunks = [np.empty(0, np.int32)]
        folded = map(_fold, texts)
        while some := list(islice(folded, _TEXTS_AT_ONCE)):
            words = f" {_END_OF_TEXT} ".join([*some, ""]).split()
            chunks.append(np.fromiter(map(word_ids.__getitem__, words), np.int32, len(words)))
        del word_ids[_END_OF_TEXT]

        ids = np.concatenate(chunks)
        marks = np.flatnonzero(ids < 0)
        offsets = np.zeros(len(marks) + 1, np.int64)
        offsets[1:] = marks - np.arange(len(marks))  # where each text ends once the marks are gone
        return cls(list(word_ids), Ragged(ids[ids >= 0], offsets))

    @property
    def counts(self) -> np.ndarray:
        """How often each word occurs."""
        return np.bincount(self.texts.values, minlength=len(self.words))

    def first_copies(self) -> np.ndarray:
        """For each text, the number of the first text that has the same words in the same order."""
        first: dict[bytes, int] = {}
        content = self.texts.values.tobytes()
        bounds = pairwise((self.texts.offsets * self.texts.values.itemsize).tolist())
        return np.array([first.setdefault(content[a:b], i) for i, (a, b) in enumerate(bounds)], int)
