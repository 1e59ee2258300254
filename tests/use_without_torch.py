"""A program that reads a saved tower, hashes, searches and evaluates. ``test_package`` runs it."""

import sys
from pathlib import Path

import numpy as np

import semtut
from semtut.formats.saved_tower import SavedTower
from semtut.hashing import WordHasher, split_words


class BagEncoder:
    def __init__(self, saved):
        self.hasher = WordHasher(saved.ngrams, saved.architecture.ngram_sizes, whole_words=True)
        self.table = saved.weights["towers.0.table"]

    def encode(self, texts):
        return np.stack([self.table[self.hasher.hash(split_words(t)).values].sum(0) for t in texts])

    encode_query = encode_document = encode


if __name__ == "__main__":
    encoder = BagEncoder(SavedTower.read(Path(sys.argv[1])))
    semtut.evaluate(encoder, [("a", "a a"), ("the", "the the")], hybrid=True)
    print(semtut.Index(encoder, ["the", "a"]).search("a")[0].text, "torch" in sys.modules)
