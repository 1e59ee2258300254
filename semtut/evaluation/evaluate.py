"""Score a model on retrieval, or on sentence pairs that people have scored."""

import warnings
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from semtut.checks import ReportWarning
from semtut.data.tasks import RetrievalTask
from semtut.evaluation.metrics import DEPTH, Rankings, rank_correlation, score
from semtut.formats.storage import StrPath
from semtut.reading.inputs import Data, ScoredPair, Task, read_test
from semtut.retrieval.dense import Encoder, embed, paired_similarities, similarity_name
from semtut.retrieval.index import BASELINES, as_encoder, asks_for_blend, build_scorer
from semtut.retrieval.scorers import Ranking, Scorer


class Scores(dict[str, float]):
    """Each measure by name. ``notes`` says how the data was read."""

    notes: list[str]


def evaluate(
    model: Encoder | StrPath,
    data: RetrievalTask | Data,
    *,
    task: Task | None = None,
    hybrid: bool | None = None,
    bm25_weight: float | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    progress: bool | None = None,
) -> Scores:
    """Measure a model, and return each measure by name.

    Ranking and reranking give ``nDCG@10``, ``MRR``, ``MAP``, ``recall@10`` and ``recall@100``,
    which equal trec_eval's for each query's best 100 documents. A correlation gives ``spearman``
    and ``pearson``, between the model's similarities and the scores.

    Args:
        model: a semtut model, a ``SentenceTransformer``, or the folder or name of either. For
            retrieval, also ``"bm25"`` or ``"tfidf"``.
        data: a :class:`RetrievalTask`; or (query, document) pairs, with or without grades; or
            (sentence, sentence, score) rows. Rows may be in a list, frame, data set, file, folder
            or :class:`Source`. Skipping any but blank ones warns.
        task: ``"ranking"`` of all the documents for each query, ``"reranking"`` of only its own
            candidates, or ``"correlation"``. By default, two texts and a score are a correlation
            unless the first is named as a query, and everything else is a ranking.
        hybrid: for retrieval, whether to blend the model with BM25, as :class:`Index` does.
        bm25_weight: BM25's share of that blend. Giving it asks for the blend.
        query_prompt: text to put before each query, in place of the model's own prompt. In a
            correlation it goes before both texts, unless the second has ``document_prompt``.
        document_prompt: text to put before each document.
        progress: ``True`` shows a progress bar. Unless it is ``False``, the roles of a table's
            columns and the task are printed to standard error before anything is encoded.

    >>> import semtut
    >>> semtut.evaluate("bm25", [("boats", "a small boat"), ("grey", "a grey animal")])["nDCG@10"]
    1.0
    """
    test, stats = read_test(data, task)
    if progress is not False:
        stats.announce()
    options: dict[str, Any] = {
        "query_prompt": query_prompt,
        "document_prompt": document_prompt,
        "progress": bool(progress),
    }
    is_baseline = isinstance(model, str) and model in BASELINES
    if isinstance(test, RetrievalTask):
        rankings = rank(test, model, hybrid=hybrid, bm25_weight=bm25_weight, **options)
        scores = Scores(score(test, rankings))
    elif is_baseline or asks_for_blend(hybrid, bm25_weight):
        raise ValueError(
            "A correlation needs a model's vectors; BM25 and TF-IDF only rank. If the rows are "
            "queries, documents and whole-number grades, pass --task ranking or reranking."
        )
    else:
        scores = Scores(correlate(as_encoder(model), test, **options))

    scores.notes = stats.notes()
    if stats.skipped.keys() - {"blank", "of another split"}:
        warnings.warn(scores.notes[0], ReportWarning, stacklevel=2)
    return scores


def rank(task: RetrievalTask, model: Encoder | StrPath, **options: Any) -> Rankings:
    """Each query's best 100 documents or, if the task reranks, all its judged ones.

    Of two tied documents the earlier comes first, so they are first put in trec_eval's order or
    else shuffled. The order that they were given in often has the right answer first.
    """
    queries = list(task.qrels) if task.trec_rules else task.answerable
    ids = list(task.documents)
    if task.trec_rules:
        ids.sort(key=str, reverse=True)
    else:
        ids = [ids[row] for row in np.random.RandomState(0).permutation(len(ids))]
    scorer = build_scorer(model, [task.documents[name] for name in ids], **options)

    if task.rerank:
        best = _rerank(scorer, task, queries, ids)
    else:
        depth = DEPTH + 1 if task.ignore_identical_ids else DEPTH
        best = scorer.rank([task.queries[query] for query in queries], depth)
    rankings = {}
    for query, (rows, _) in zip(queries, best, strict=True):
        ranking = [ids[row] for row in rows]
        if task.ignore_identical_ids and query in ranking:
            ranking.remove(query)
        rankings[query] = ranking if task.rerank else ranking[:DEPTH]
    return rankings


def _rerank(
    scorer: Scorer, task: RetrievalTask, queries: list[Hashable], ids: list[Hashable]
) -> Iterator[Ranking]:
    row_of = {name: row for row, name in enumerate(ids)}
    batches = scorer.query_batches([task.queries[query] for query in queries])
    each_querys_scores = (scores for batch in batches for scores in scorer.scores(batch))
    for query, scores in zip(queries, each_querys_scores, strict=True):
        judged = np.array(sorted(row_of[name] for name in task.qrels[query] if name in row_of), int)
        rows = judged[np.argsort(-scores[judged], kind="stable")]
        yield rows.tolist(), scores[rows].tolist()


def correlate(
    encoder: Encoder,
    rows: list[ScoredPair],
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    progress: bool = False,
) -> dict[str, float]:
    wanted = np.array([row[2] for row in rows], float)
    if len(set(wanted)) < 2:
        raise ValueError("A correlation needs at least two different scores.")
    first = [row[0] for row in rows]
    second = [row[1] for row in rows]
    similarity = similarity_name(encoder)
    if document_prompt is None:
        both = embed(encoder.encode, first + second, similarity, query_prompt, progress)
        left, right = np.split(both, 2)
    else:
        left = embed(encoder.encode, first, similarity, query_prompt, progress)
        right = embed(encoder.encode, second, similarity, document_prompt, progress)

    found = paired_similarities(left, right, similarity)
    pearson = float(np.corrcoef(found, wanted)[0, 1]) if np.ptp(found) else 0.0
    return {"spearman": rank_correlation(found, wanted), "pearson": pearson}
