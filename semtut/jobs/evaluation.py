"""Score a model on retrieval, or on sentence pairs that people have scored."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from semtut.data.tasks import RetrievalTask
from semtut.evaluation.agreement import rank_correlation
from semtut.evaluation.ranking import rank, score
from semtut.models.encoding import Encoder
from semtut.reading.inputs import ScoredPair, read_test
from semtut.reading.source import Source
from semtut.retrieval.index import BASELINES, BM25_WEIGHT, as_encoder
from semtut.retrieval.scorers import unit_vectors
from semtut.storage import StrPath


class Scores(dict[str, float]):
    """Each measure by name. ``notes`` says how many rows were read and skipped."""

    notes: list[str]


def evaluate(
    model: Encoder | StrPath,
    data: RetrievalTask | Iterable[Any] | StrPath | Source,
    *,
    hybrid: bool = False,
    bm25_weight: float = BM25_WEIGHT,
    progress: bool = False,
) -> Scores:
    """Measure a model, and return each measure by name.

    Retrieval gives ``nDCG@10``, ``MRR``, ``MAP``, ``recall@10`` and ``recall@100``, computed by
    trec_eval on each query's best 100 documents. Scored pairs give ``spearman`` and ``pearson``,
    the two correlations of the model's cosines with the scores.

    Args:
        model: a semtut model, a ``SentenceTransformer``, or the folder or name of either. For
            retrieval, also ``"bm25"`` or ``"tfidf"``.
        data: a :class:`RetrievalTask`; or (query, document) pairs, in which each query is ranked
            against all the documents; or (sentence, sentence, score) rows. Rows may be in a list,
            frame, data set, file, folder or :class:`Source`. Skipping any but blank ones warns.
        hybrid: for retrieval, whether to blend the model with BM25, as :class:`Index` does.
        bm25_weight: BM25's share of that blend.
        progress: whether to show a progress bar.

    >>> evaluate("bm25", [("boats", "a small boat"), ("grey", "a grey animal")])["nDCG@10"]
    1.0
    """
    test, account = read_test(data)
    if isinstance(test, RetrievalTask):
        options = {"hybrid": hybrid, "bm25_weight": bm25_weight, "progress": progress}
        scores = Scores(score(test, rank(test, model, **options)))
    elif hybrid or (isinstance(model, str) and model in BASELINES):
        raise ValueError("Scored pairs need a model's vectors; BM25 and TF-IDF only rank.")
    else:
        scores = Scores(_correlate(as_encoder(model), test, progress))
    scores.notes = account.notes()
    if account.skipped.keys() - {"blank"}:
        warnings.warn(scores.notes[0], stacklevel=2)
    return scores


def _correlate(model: Encoder, rows: list[ScoredPair], progress: bool) -> dict[str, float]:
    if len({row[2] for row in rows}) < 2:
        raise ValueError("A correlation needs at least two different scores.")
    first, second, scores = zip(*rows, strict=True)
    left, right = unit_vectors(model, [*first, *second], progress=progress).chunk(2)
    cosines, wanted = (left * right).sum(1).numpy(force=True), np.array(scores, float)
    pearson = float(np.corrcoef(cosines, wanted)[0, 1]) if np.ptp(cosines) else 0.0
    return {"spearman": rank_correlation(cosines, wanted), "pearson": pearson}
