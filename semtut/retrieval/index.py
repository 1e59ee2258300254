"""Exact top-k search over a corpus, in bounded memory."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple, cast, overload

from semtut.checks import as_texts, check_count, check_fraction
from semtut.formats.storage import StrPath
from semtut.reading.inputs import Data, read_documents
from semtut.retrieval.dense import DenseScorer, Encoder
from semtut.retrieval.scorers import BM25Scorer, HybridScorer, Scorer, TfidfScorer

BASELINES = {"bm25": BM25Scorer, "tfidf": TfidfScorer}
BM25_WEIGHT = 0.8  # on dev data, the least at which even a poor model did not drag BM25 down


class _HitFields(NamedTuple):
    row: int
    score: float
    text: str


class Hit(_HitFields):
    """One result, which unpacks as ``(row, score, text)``. Its ``id`` is an attribute only."""

    @cached_property
    def id(self) -> Hashable:
        """The row, unless the index has set the document's own id."""
        return self.row

    def _replace(self, /, **fields: Any) -> "Hit":
        hit = super()._replace(**fields)
        hit.id = self.id
        return hit


class Index:
    """Documents that are encoded once, to be searched many times.

    It holds one vector for each document, and scores a few queries at a time, so that searching
    needs a bounded amount of memory however many queries there are. A hit has a ``row``, which
    counts the data's rows from 0, a ``score``, a ``text``, and an ``id``, which is the row if the
    data has no ids. A blank row keeps its number, and is never found.

    Args:
        model: a semtut model, a ``SentenceTransformer``, or the folder or name of either. The
            names ``"bm25"`` and ``"tfidf"`` give the two untrained baselines.
        documents: a list, a mapping from ids to texts, or a frame, data set, file, folder or
            :class:`Source`. The index's ``notes`` say how it was read.
        hybrid: whether to blend the model's cosine with BM25; by default, if ``bm25_weight`` is
            given.
        bm25_weight: BM25's share of that blend, from 0 to 1; by default 0.8.
        query_prompt: text to put before each query, in place of the model's own prompt.
        document_prompt: the same for each document.
        progress: ``True`` shows a progress bar. Unless it is ``False``, the roles of a table's
            columns are printed to standard error before the documents are encoded.

    >>> import semtut
    >>> index = semtut.Index("bm25", {"seal": "a large grey animal", "skiff": "a small boat"})
    >>> hit = index.search("boats", k=1)[0]
    >>> hit.row, hit.id, hit.text
    (1, 'skiff', 'a small boat')
    """

    def __init__(
        self,
        model: Encoder | StrPath,
        documents: Data,
        *,
        hybrid: bool | None = None,
        bm25_weight: float | None = None,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        progress: bool | None = None,
    ) -> None:
        (self.documents, self.ids), stats = read_documents(documents)
        self.notes = stats.notes()
        if progress is not False:
            stats.announce()
        self._rows = [row for row, text in enumerate(self.documents) if text.strip()]
        self.scorer = build_scorer(
            model,
            [self.documents[row] for row in self._rows],
            hybrid=hybrid,
            bm25_weight=bm25_weight,
            query_prompt=query_prompt,
            document_prompt=document_prompt,
            progress=bool(progress),
        )

    @overload
    def search(self, queries: str, k: int = 10) -> list[Hit]: ...  # type: ignore[overload-overlap]
    @overload
    def search(self, queries: Iterable[str], k: int = 10) -> list[list[Hit]]: ...
    def search(self, queries: str | Iterable[str], k: int = 10) -> list[Hit] | list[list[Hit]]:
        """The best ``k`` documents, best first: a list for one query, or one for each of many."""
        if isinstance(queries, str):
            return self.search([queries], k)[0]
        check_count("k", k)
        rankings = self.scorer.rank(as_texts(queries, "queries"), k)
        return [self._hits(places, scores) for places, scores in rankings]

    def _hits(self, places: list[int], scores: list[float]) -> list[Hit]:
        """The scorer knows only the rows that are not blank, and gives places among those."""
        rows = [self._rows[place] for place in places]
        texts = [self.documents[row] for row in rows]
        hits = list(map(Hit, rows, scores, texts))
        if self.ids is not None:
            for hit in hits:
                hit.id = self.ids[hit.row]
        return hits


def build_scorer(
    model: Encoder | StrPath,
    documents: list[str],
    *,
    hybrid: bool | None = None,
    bm25_weight: float | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    progress: bool = False,
) -> Scorer:
    """The scorer that these arguments of :class:`Index` ask for."""
    hybrid = asks_for_blend(hybrid, bm25_weight)
    if bm25_weight is None:
        bm25_weight = BM25_WEIGHT
    check_fraction("bm25_weight", bm25_weight)

    scorer: Scorer
    if isinstance(model, str) and model in BASELINES:
        if query_prompt or document_prompt:
            raise ValueError(f"Prompts are for models; {model} would match their words.")
        scorer = BASELINES[model](documents)
    else:
        encoder = as_encoder(model)
        scorer_class = getattr(encoder, "scorer_class", DenseScorer)
        scorer = dense = scorer_class(encoder, documents, query_prompt, document_prompt, progress)
        if hybrid and not dense.gives_cosines():
            raise ValueError(
                f"The blend with BM25 needs cosines, and this model scores by {dense.similarity!r}."
            )
    if hybrid:
        return HybridScorer(scorer, BM25Scorer(documents), bm25_weight)
    return scorer


def asks_for_blend(hybrid: bool | None, bm25_weight: float | None) -> bool:
    """Giving a weight asks for the blend, unless ``hybrid`` says otherwise."""
    if hybrid is None:
        return bm25_weight is not None
    return hybrid


def as_encoder(model: Encoder | StrPath) -> Encoder:
    """A model's name, or a torch module, is the only thing that makes search import torch."""
    is_name = isinstance(model, str | PathLike)
    if not is_name and not hasattr(model, "encode_query"):
        raise TypeError(f"Expected a model, or its name or folder, not a {type(model).__name__}.")
    if is_name or hasattr(model, "state_dict"):
        from semtut.models.encoding import TorchEncoder

        return TorchEncoder(model)  # type: ignore[arg-type]
    return cast(Encoder, model)
