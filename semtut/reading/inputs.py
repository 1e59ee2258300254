"""What each job reads: texts, pairs to train on, or something to evaluate on."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from semtut.data.tasks import RetrievalTask
from semtut.data.texts import Pair
from semtut.reading.folders import as_folder, read_documents, read_folder
from semtut.reading.records import Records, read_records
from semtut.reading.source import Account, Source

ScoredPair = tuple[str, str, float]
_SCORED = ("first", "second", "score")
_PAIRS = [("query", "document", "score"), ("query", "document", "negatives"), ("query", "document")]
_BLANK = "with a blank field"


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Making millions of small lists sets the cycle collector off again and again, for nothing."""
    with ExitStack() as stack:
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield


@_collector_paused()
def read_texts(data: Any) -> tuple[list[str], Account]:
    """One text for each row, blank ones included, so that rows keep their numbers."""
    source, account = Source.of(data), Account()
    if folder := as_folder(source):
        return list(read_documents(folder, source, account).values()), account
    return read_records(source, [("text",)], account).texts("text"), account


@_collector_paused()
def read_pairs(data: Any) -> tuple[list[Pair], Account]:
    """Each query with one relevant document, followed by the query's hard negatives."""
    source, account = Source.of(data), Account()
    if folder := as_folder(source):
        return _task_pairs(read_folder(folder, source, "train", account)), account
    records = read_records(source, _PAIRS, account)
    if "score" in records.columns:
        return _task_pairs(_labelled_task(records, account)), account
    return _pairs(records, account), account


@_collector_paused()
def read_test(data: Any) -> tuple[RetrievalTask | list[ScoredPair], Account]:
    source, account = Source.of(data), Account()
    if isinstance(source.data, RetrievalTask):
        return source.data, Account(len(source.data.queries))
    if folder := as_folder(source):
        return read_folder(folder, source, "test", account), account
    records = read_records(source, [_SCORED, *_PAIRS], account)
    if "first" in records.columns:
        return _scored(records, "first", "second", account), account
    if "score" in records.columns:
        return _labelled_task(records, account), account
    return RetrievalTask.from_pairs(_pairs(records, account)), account


def _pairs(records: Records, account: Account) -> list[Pair]:
    queries, documents = records.texts("query"), records.lists("document")
    others = records.lists("negatives") if "negatives" in records.columns else [[]] * len(queries)
    rows = [
        row for row in zip(queries, documents, others, strict=True) if row[1] and row[0].strip()
    ]
    account.skip(_BLANK, len(queries) - len(rows))
    return [(query, one, *negatives) for query, relevant, negatives in rows for one in relevant]


def _scored(records: Records, first: str, second: str, account: Account) -> list[ScoredPair]:
    rows = list(zip(records.texts(first), records.texts(second), records.scores(), strict=True))
    whole = [(a, b, score) for a, b, score in rows if a.strip() and b.strip() and score is not None]
    account.skip(_BLANK, len(rows) - len(whole))
    return whole


def _labelled_task(records: Records, account: Account) -> RetrievalTask:
    """Rows of a query, a candidate and a grade, in which zero or less means not relevant."""
    qrels: dict[str, dict[str, int]] = defaultdict(dict)
    for query, document, grade in _scored(records, "query", "document", account):
        if grade != int(grade):
            raise ValueError(
                f"A query's document has the label {grade}; labels of relevance are whole numbers. "
                "To use every row as a relevant pair, choose only two columns (--columns)."
            )
        qrels[query][document] = max(int(grade), qrels[query].get(document, 0))
    documents = {text: text for grades in qrels.values() for text in grades}
    has_negatives = any(grade == 0 for grades in qrels.values() for grade in grades.values())
    task = RetrievalTask({query: query for query in qrels}, documents, dict(qrels), has_negatives)
    hopeless = qrels.keys() - set(task.answerable)
    account.skip("whose query has no relevant document", sum(len(qrels[q]) for q in hopeless))
    account.remarks.append("Took documents with a label above 0 as relevant, and the rest as not.")
    return task


def _task_pairs(task: RetrievalTask) -> list[Pair]:
    pairs = []
    for query, grades in task.qrels.items():
        others = [task.documents[name] for name, grade in grades.items() if grade <= 0]
        relevant = [task.documents[name] for name, grade in grades.items() if grade > 0]
        # Sharing the negatives out keeps the size linear when a query has many of both kinds.
        for at, document in enumerate(relevant):
            pairs.append((task.queries[query], document, *others[at :: len(relevant)]))
    return pairs
