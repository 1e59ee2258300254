"""Exact top-k search over a corpus, in bounded memory."""

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any, NamedTuple, overload

import torch
from torch import Tensor

from semtut.checks import check_count, check_share
from semtut.data.texts import as_texts
from semtut.models.encoding import Encoder
from semtut.models.loading import load
from semtut.reading.inputs import read_texts
from semtut.reading.source import Source
from semtut.retrieval import scorers
from semtut.storage import StrPath

BASELINES = {"bm25": scorers.bm25, "tfidf": scorers.tfidf}
BM25_WEIGHT = 0.8  # on dev data, the least at which even a poor model did not drag BM25 down
_SCORES_AT_ONCE = 2**24
_FEWEST_QUERIES, _MOST_QUERIES = 64, 4096  # at once; a model reads all its vectors each time


class Hit(NamedTuple):
    """One result: the document's position in the corpus, its score and its text."""

    row: int
    score: float
    text: str


class Index:
    """Documents that are encoded once, to be searched many times.

    It holds one vector for each document, and scores a few queries at a time, so that searching
    needs a bounded amount of memory however many queries there are.

    Args:
        model: a semtut model, a ``SentenceTransformer``, or the folder or name of either. The
            names ``"bm25"`` and ``"tfidf"`` give the two untrained baselines.
        documents: a list, frame, data set, file, folder or :class:`Source` of texts. The index's
            ``notes`` say how many rows were read and skipped.
        hybrid: whether to blend the model's cosine with BM25.
        bm25_weight: BM25's share of that blend, from 0 to 1.
        progress: whether to show a progress bar.

    >>> index = Index("bm25", ["a large grey animal", "a small boat"])
    >>> index.search("boats", k=1)[0].text
    'a small boat'
    """

    def __init__(
        self,
        model: Encoder | StrPath,
        documents: Iterable[Any] | StrPath | Source,
        *,
        hybrid: bool = False,
        bm25_weight: float = BM25_WEIGHT,
        progress: bool = False,
    ) -> None:
        check_share("bm25_weight", bm25_weight)
        self.documents, account = read_texts(documents)
        self.notes = account.notes()
        self._fewest_queries = 1
        if isinstance(model, str) and model in BASELINES:
            self._scorer = BASELINES[model](self.documents)
        else:
            self._scorer = scorers.dense(as_encoder(model), self.documents, progress)
            self._fewest_queries = 1 if hybrid else _FEWEST_QUERIES
        if hybrid:
            self._scorer = scorers.blend(self._scorer, scorers.bm25(self.documents), bm25_weight)

    @overload
    def search(self, queries: str, k: int = 10) -> list[Hit]: ...  # type: ignore[overload-overlap]
    @overload
    def search(self, queries: Iterable[str], k: int = 10) -> list[list[Hit]]: ...
    def search(self, queries: str | Iterable[str], k: int = 10) -> list[Hit] | list[list[Hit]]:
        """The best ``k`` documents, best first: a list for one query, or one for each of many."""
        if isinstance(queries, str):
            return self.search([queries], k)[0]
        check_count("k", k)
        return [
            list(map(Hit, rows, scores, map(self.documents.__getitem__, rows)))
            for rows, scores in self.best(as_texts(queries, "queries"), k)
        ]

    def best(self, queries: list[str], k: int) -> Iterator[tuple[list[int], list[float]]]:
        """For each query, the rows and the scores of its best ``k`` documents."""
        for pieces in self._blocks(queries, self._fewest_queries):
            start, finalists = 0, []
            for piece in pieces:
                scores, rows = piece.topk(min(k, piece.shape[1]))
                finalists.append((scores, rows + start if start else rows))
                start += piece.shape[1]
            if len(finalists) > 1:
                scores, rows = (torch.cat(parts, dim=1) for parts in zip(*finalists, strict=True))
                scores, places = scores.topk(min(k, start))
                rows = rows.gather(1, places)
            yield from zip(rows.tolist(), scores.tolist(), strict=True)

    def scores(self, queries: list[str]) -> Iterator[Tensor]:
        """Every document's score, as one ``[n, documents]`` block for every few queries."""
        return (torch.cat(list(pieces), dim=1) for pieces in self._blocks(queries, 1))

    def _blocks(self, queries: list[str], fewest: int) -> Iterator[Iterable[Tensor]]:
        step = min(max(_SCORES_AT_ONCE // len(self.documents), fewest), _MOST_QUERIES)
        return (self._scorer(queries[at : at + step]) for at in range(0, len(queries), step))


def as_encoder(model: Encoder | StrPath) -> Encoder:
    if isinstance(model, str | PathLike):
        return load(model)
    if not hasattr(model, "encode_query"):
        raise TypeError(f"Expected a model, or its name or folder, not a {type(model).__name__}.")
    return model
