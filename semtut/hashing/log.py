"""A click log as numbers, in which texts with the same words count as one text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from semtut.data.ragged import Ragged
from semtut.data.texts import Pair
from semtut.hashing.words import Corpus


@dataclass(frozen=True)
class ClickLog:
    """Pair ``i`` is text ``queries[i]`` with text ``documents[i]`` of ``corpus``.

    ``relevant[q, d]`` is true if any pair joins texts ``q`` and ``d``.
    """

    corpus: Corpus
    queries: np.ndarray
    documents: np.ndarray
    hard_negatives: Ragged
    relevant: csr_array

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "ClickLog":
        rows = Ragged.from_lengths(np.empty(0), np.fromiter(map(len, pairs), int))
        corpus = Corpus.of(text for pair in pairs for text in pair)
        ids = corpus.first_copies()
        queries, documents = ids[rows.offsets[:-1]], ids[rows.offsets[:-1] + 1]
        hard = np.delete(ids, np.append(rows.offsets[:-1], rows.offsets[:-1] + 1))
        relevant = csr_array((np.ones(len(pairs), bool), (queries, documents)), (len(ids),) * 2)
        return cls(
            corpus, queries, documents, Ragged.from_lengths(hard, rows.lengths - 2), relevant
        )

    def __len__(self) -> int:
        return len(self.queries)

    def are_relevant(self, queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
        """``relevant`` for these queries and these sorted documents, as a dense table."""
        known = self.relevant[queries].tocoo()  # indexing its columns would visit every text
        columns = documents.searchsorted(known.col).clip(max=len(documents) - 1)
        is_here = documents[columns] == known.col
        table = np.zeros((len(queries), len(documents)), bool)
        table[known.row[is_here], columns[is_here]] = True
        return table

    def distinct_documents(self) -> np.ndarray:
        """Every text that is some pair's document or hard negative."""
        return np.unique(np.append(self.documents, self.hard_negatives.values))
