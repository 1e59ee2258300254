"""Search and evaluation."""

from collections.abc import Iterator
from functools import partial

import torch
from sentence_transformers import util
from sentence_transformers.sentence_transformer import evaluation

import semtut
from benchmarks.races import Calls, Race
from benchmarks.races.field import Field


def search(field: Field, count: int) -> Iterator[Race]:
    """The rivals are handed ready-made query vectors; semtut starts from the queries' text."""
    documents = field.many(count)
    index = semtut.Index(field.tower, documents)
    vectors = field.tower.encode(documents, convert_to_tensor=True)
    flat = None
    if field.device == "cpu":
        import faiss  # which the GPU benchmark does without

        flat = faiss.IndexFlatIP(vectors.shape[1])
        flat.add(vectors.numpy())
    for queries in ([field.pairs[0][0]], [query for query, _ in field.pairs[-256:]]):
        asked = field.tower.encode(queries, convert_to_tensor=True)
        rivals: Calls = {
            "sentence-transformers": partial(
                util.semantic_search, asked, vectors, score_function=util.dot_score
            )
        }
        if flat is not None:
            rivals["FAISS"] = partial(flat.search, asked.numpy(), 10)
        what = f"{len(queries)} queries" if len(queries) > 1 else "one query"
        yield Race({f"search {count:,} vectors: {what}": partial(index.search, queries)}, rivals)


def evaluate(field: Field, pairs: int, scored: list[tuple[str, str, float]]) -> Iterator[Race]:
    static = field.static()
    task = semtut.RetrievalTask.from_pairs(field.pairs[:pairs])
    relevant = {query: set(grades) for query, grades in task.qrels.items()}
    peer = evaluation.InformationRetrievalEvaluator(
        dict(task.queries), dict(task.documents), relevant, batch_size=2048, write_csv=False
    )
    yield Race(
        {f"evaluate: {len(task.queries):,} queries": partial(semtut.evaluate, field.tower, task)},
        {"sentence-transformers": torch.no_grad()(partial(peer, static))},
    )
    first, second, scores = map(list, zip(*scored, strict=True))
    similar = evaluation.EmbeddingSimilarityEvaluator(first, second, scores, 2048, write_csv=False)
    yield Race(
        {f"evaluate: {len(scored):,} scored pairs": partial(semtut.evaluate, field.tower, scored)},
        {"sentence-transformers": partial(similar, static)},
    )
