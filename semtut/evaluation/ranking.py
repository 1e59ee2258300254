"""Score rankings with trec_eval's own code."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pytrec_eval
from torch import Tensor

from semtut.data.tasks import RetrievalTask
from semtut.retrieval.index import Index

DEPTH = 100
MEASURES = {
    "nDCG@10": "ndcg_cut_10",
    "MRR": "recip_rank",
    "MAP": "map",
    "recall@10": "recall_10",
    "recall@100": "recall_100",
}
Rankings = dict[Any, list[Any]]  # for each query, its documents, best first


def rank(task: RetrievalTask, model: Any, **options: Any) -> Rankings:
    """Each answerable query's best 100 documents or, if the task reranks, all its judged ones.

    Documents are shuffled first, so a tie is never settled by the order that they were given in,
    which often puts the right answer first.
    """
    queries, ids = task.answerable, list(task.documents)
    ids = [ids[row] for row in np.random.RandomState(0).permutation(len(ids))]
    index = Index(model, [task.documents[i] for i in ids], **options)
    texts = [task.queries[query] for query in queries]
    best: Iterator[list[int]]
    if task.rerank:
        columns = {document: column for column, document in enumerate(ids)}
        judged = (sorted(columns[document] for document in task.qrels[query]) for query in queries)
        best = map(_rerank, chain.from_iterable(index.scores(texts)), judged)
    else:
        best = (rows for rows, _ in index.best(texts, DEPTH))
    return {query: [ids[row] for row in rows] for query, rows in zip(queries, best, strict=True)}


def _rerank(scores: Tensor, rows: list[int]) -> list[int]:
    return [rows[i] for i in scores[rows].argsort(descending=True, stable=True).tolist()]


def score_each(task: RetrievalTask, rankings: Rankings) -> dict[str, np.ndarray]:
    """Each measure, for each query of ``rankings``."""
    names = {document: str(number) for number, document in enumerate(task.documents)}
    qrels, run = {}, {}
    for number, (query, ranking) in enumerate(rankings.items()):
        qrels[str(number)] = {names[d]: max(int(g), 0) for d, g in task.qrels[query].items()}
        run[str(number)] = {names[d]: -float(place) for place, d in enumerate(ranking)}
    scores = pytrec_eval.RelevanceEvaluator(qrels, set(MEASURES.values())).evaluate(run)
    return {name: np.array([scores[q][key] for q in run]) for name, key in MEASURES.items()}


def score(task: RetrievalTask, rankings: Rankings) -> dict[str, float]:
    """Each measure's mean over the queries."""
    return {name: float(values.mean()) for name, values in score_each(task, rankings).items()}


def chance(task: RetrievalTask) -> dict[str, float]:
    """What random rankings of all the documents score, over about 5,000 of them."""
    rng, ids, queries = np.random.default_rng(0), list(task.documents), task.answerable

    def shuffled() -> list[Any]:
        return [ids[row] for row in rng.choice(len(ids), min(DEPTH, len(ids)), replace=False)]

    repeats = range(min(max(5000 // len(queries), 1), 200))
    draws = [score(task, {query: shuffled() for query in queries}) for _ in repeats]
    return {name: float(np.mean([draw[name] for draw in draws])) for name in MEASURES}
