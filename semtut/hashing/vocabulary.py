"""Word hashing: a word is known by the letter n-grams that it contains."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter

import numpy as np

from semtut.data.ragged import Ragged
from semtut.hashing.repair import Speller
from semtut.hashing.words import Corpus

_WORDS_TO_REMEMBER = 2**17


def letter_ngrams(word: str, sizes: tuple[int, ...] = (3,), whole: bool = False) -> tuple[str, ...]:
    """The runs of each size in ``#word#``; with ``whole``, also ``#word#`` if it is not one.

    >>> letter_ngrams("boy")
    ('#bo', 'boy', 'oy#')
    """
    return _cutter(len(word) + 2, sizes, whole)(f"#{word}#")[2:]


@lru_cache(maxsize=256)
def _cutter(length: int, sizes: tuple[int, ...], whole: bool) -> Callable[[str], tuple[str, ...]]:
    """All the slices for one length in one call. Two spare ones make it always return a tuple."""
    slices = [slice(start, start + n) for n in sizes for start in range(length - n + 1)]
    if whole and length not in sizes:
        slices.append(slice(length))
    return itemgetter(0, 0, *slices)


class WordHasher:
    """A vocabulary of letter n-grams. It ignores an n-gram that it does not know.

    With ``repair``, an unknown word that is one slip away from a known one is read as that one.

    >>> hasher = WordHasher.fit(["banana", "bandana"])
    >>> hasher.ngrams[:3]
    ['ana', '#ba', 'ban']
    >>> hasher.hash(["ban", "xyz"]).lengths.tolist()
    [2, 0]
    """

    def __init__(
        self,
        ngrams: Sequence[str],
        sizes: Sequence[int] = (3,),
        whole_words: bool = False,
        repair: bool = False,
    ) -> None:
        self.ngrams, self.sizes, self.whole_words = list(ngrams), tuple(sizes), whole_words
        self._numbers = dict(zip(self.ngrams, range(len(self.ngrams)), strict=True))
        self._repairs = repair
        self._recent: dict[str, bytes] = {}

    @cached_property
    def speller(self) -> Speller:
        return Speller(ngram[1:-1] for ngram in self.ngrams if ngram[0] == ngram[-1] == "#")

    @classmethod
    def fit(
        cls,
        texts: Iterable[str] | Corpus,
        sizes: Sequence[int] = (3,),
        whole_words: bool = False,
        limit: int = 30_000,
    ) -> "WordHasher":
        """Learn the ``limit`` most frequent n-grams of ``texts``."""
        corpus, sizes = texts if isinstance(texts, Corpus) else Corpus.of(texts), tuple(sizes)
        counts: Counter[str] = Counter()
        for word, count in zip(corpus.words, corpus.counts.tolist(), strict=True):
            for ngram in letter_ngrams(word, sizes, whole_words):
                counts[ngram] = counts.get(ngram, 0) + count
        return cls([ngram for ngram, _ in counts.most_common(limit)], sizes, whole_words)

    def __len__(self) -> int:
        return len(self.ngrams)

    def hash(self, words: Iterable[str]) -> Ragged:
        """For each word, the ids of its known n-grams, each as often as it occurs in the word."""
        if len(self._recent) > _WORDS_TO_REMEMBER:
            self._recent = {}
        recall = self._recent.get
        ids = [recall(word) or self._hash_one(word) for word in words]
        lengths = np.fromiter(map(len, ids), np.int64, len(ids)) // 4
        return Ragged.from_lengths(np.frombuffer(bytearray().join(ids), np.int32), lengths)

    def _hash_one(self, word: str) -> bytes:
        is_doubtful = self._repairs and f"#{word}#" not in self._numbers
        spelling = self.speller.repair(word) if is_doubtful else word
        numbers = map(self._numbers.get, letter_ngrams(spelling, self.sizes, self.whole_words))
        ids = self._recent[word] = array("i", [n for n in numbers if n is not None]).tobytes()
        return ids
