"""Exact top-k search over a corpus, in bounded memory."""

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any, NamedTuple, overload

from torch import Tensor

from semtut.checks import check_count, check_share
from semtut.data.texts import as_texts
from semtut.models.loading import load
from semtut.reading.inputs import read_texts
from semtut.reading.source import Source
from semtut.retrieval import scorers
from semtut.retrieval.scorers import Encoder
from semtut.storage import StrPath

BASELINES = {"bm25": scorers.bm25, "tfidf": scorers.tfidf}
BM25_WEIGHT = 0.8  # on dev data, the least at which even a poor model did not drag BM25 down
_SCORES_AT_ONCE = 2**24
_FEWEST_QUERIES, _MOST_QUERIES = 64, 4096  # at once; each block reads every document's vector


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
        self.notes, self.bm25_weight = account.notes(), bm25_weight
        if isinstance(model, str) and model in BASELINES:
            self._scorer = BASELINES[model](self.documents)
        else:
            self._scorer = scorers.dense(as_encoder(model), self.documents, progress)
        self._bm25 = scorers.bm25(self.documents) if hybrid else None

    @overload
    def search(self, queries: str, k: int = 10) -> list[Hit]: ...  # type: ignore[overload-overlap]
    @overload
    def search(self, queries: Iterable[str], k: int = 10) -> list[list[Hit]]: ...
    def search(self, queries: str | Iterable[str], k: int = 10) -> list[Hit] | list[list[Hit]]:
        """The best ``k`` documents, best first: a list for one query, or one for each of many."""
        if isinstance(queries, str):
            return self.search([queries], k)[0]
        check_count("k", k)
        results = []
        for block in self.scores(as_texts(queries, "queries")):
            best = block.topk(min(k, len(self.documents)))
            for rows, scores in zip(best.indices.tolist(), best.values.tolist(), strict=True):
                results.append(list(map(Hit, rows, scores, map(self.documents.__getitem__, rows))))
        return results

    def scores(self, queries: list[str]) -> Iterator[Tensor]:
        """Every document's score, as one ``[n, documents]`` block for every few queries."""
        step = min(max(_SCORES_AT_ONCE // len(self.documents), _FEWEST_QUERIES), _MOST_QUERIES)
        for start in range(0, len(queries), step):
            some = queries[start : start + step]
            block = self._scorer(some)
            yield scorers.blend(block, self._bm25(some), self.bm25_weight) if self._bm25 else block


def as_encoder(model: Encoder | StrPath) -> Encoder:
    if isinstance(model, str | PathLike):
        return load(model)
    if not hasattr(model, "encode_query"):
        raise TypeError(f"Expected a model, or its name or folder, not a {type(model).__name__}.")
    return model
