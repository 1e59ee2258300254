"""Pack texts for a tower: end to end with no padding, and each distinct word only once."""

import random
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from semtut.data.ragged import Ragged
from semtut.hashing.typos import can_misspell, misspell
from semtut.hashing.vocabulary import WordHasher
from semtut.hashing.words import Corpus


class Bags(NamedTuple):
    """Bag ``i`` holds the ids ``items[offsets[i]:offsets[i + 1]]``."""

    items: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, rows: Ragged, device: torch.device | str = "cpu") -> "Bags":
        items, offsets = np.asarray(rows.values, np.int32), rows.offsets.astype(np.int32)
        return cls(torch.from_numpy(items).to(device), torch.from_numpy(offsets).to(device))


class Usage(NamedTuple):
    """The distinct n-grams of a batch and, for each, the words that contain it."""

    ngrams: Tensor
    words: Bags


class Packed(NamedTuple):
    """A batch: the n-grams of each distinct word, and the words of each text.

    With ``usage``, a tower's gradient holds only the rows of its table that the batch used.
    """

    words: Bags
    texts: Bags
    usage: Usage | None = None


def pack(texts: Iterable[str], hasher: WordHasher, device: torch.device | str = "cpu") -> Packed:
    """Pack raw texts."""
    corpus = Corpus.of(texts)
    return Packed(Bags.of(hasher.hash(corpus.words), device), Bags.of(corpus.texts, device))


class HashedCorpus:
    """A training corpus that is split and hashed once, and then packed batch by batch."""

    def __init__(self, corpus: Corpus, hasher: WordHasher) -> None:
        self.corpus, self.hasher = corpus, hasher
        self.ngrams = hasher.hash(corpus.words)
        self._can_misspell = np.fromiter(map(can_misspell, corpus.words), bool)

    def rarity(self) -> np.ndarray:
        """Each n-gram's inverse document frequency, counting every occurrence as one text."""
        occurrences = np.repeat(self.corpus.counts, self.ngrams.lengths)
        counts = np.bincount(self.ngrams.values, occurrences, len(self.hasher))
        return np.log1p(len(self.corpus.texts) / (counts + 1))

    def pack(
        self,
        rows: np.ndarray,
        rng: np.random.Generator,
        typos: float | np.ndarray = 0.0,
        share: slice = slice(None),
    ) -> Packed:
        """Pack these texts. ``typos`` is the chance that a word is misspelt, in all or in each.

        Only a ``share`` of the texts is kept, but the words of all, so that processes with
        different shares get gradients for the same rows of the table.
        """
        texts = self.corpus.texts.take(rows)
        chance = np.repeat(np.broadcast_to(typos, len(rows)), texts.lengths)
        wrong = (rng.random(len(chance)) < chance) & self._can_misspell[texts.values]
        distinct, texts.values[~wrong] = np.unique(texts.values[~wrong], return_inverse=True)
        speller = random.Random(int(rng.integers(2**32)))
        misspelt = [misspell(self.corpus.words[w], speller) for w in texts.values[wrong].tolist()]
        texts.values[wrong] = len(distinct) + np.arange(len(misspelt))
        words = Ragged.concatenate([self.ngrams.take(distinct), self.hasher.hash(misspelt)])
        kept = texts.take(np.arange(len(rows))[share])
        return Packed(Bags.of(words), Bags.of(kept), self._usage(words))

    def _usage(self, words: Ragged) -> Usage:
        entries = (np.ones(len(words.values), bool), words.values, words.offsets)
        by_ngram = csr_array(entries, shape=(len(words), len(self.hasher))).tocsc()
        lengths = np.diff(by_ngram.indptr)
        used = lengths.nonzero()[0]
        users = Ragged.from_lengths(by_ngram.indices, lengths[used])
        return Usage(torch.from_numpy(used), Bags.of(users))
