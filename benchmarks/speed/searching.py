"""Search and evaluation."""

from collections.abc import Iterator
from functools import partial

import torch
from sentence_transformers import util
from sentence_transformers.sentence_transformer import evaluation

import semtut
from benchmarks.speed import Calls, Comparison
from benchmarks.speed.fixtures import Fixtures


def search(fixtures: Fixtures, count: int) -> Iterator[Comparison]:
    """The peers are handed ready-made query vectors; semtut starts from the queries' text."""
    documents = fixtures.many(count)
    index = semtut.Index(fixtures.tower, documents)
    vectors = fixtures.tower.encode(documents, convert_to_tensor=True)
    flat = None
    if fixtures.device == "cpu":
        import faiss  # which the GPU benchmark does without

        flat = faiss.IndexFlatIP(vectors.shape[1])
        flat.add(vectors.numpy())
    for queries in ([fixtures.pairs[0][0]], [query for query, _ in fixtures.pairs[-256:]]):
        asked = fixtures.tower.encode(queries, convert_to_tensor=True)
        peers: Calls = {
            "sentence-transformers": partial(
                util.semantic_search, asked, vectors, score_function=util.dot_score
            )
        }
        if flat is not None:
            peers["FAISS"] = partial(flat.search, asked.numpy(), 10)
        what = f"{len(queries)} queries" if len(queries) > 1 else "one query"
        yield Comparison(
            {f"search {count:,} vectors: {what}": partial(index.search, queries)}, peers
        )


def evaluate(
    fixtures: Fixtures, pairs: int, scored: list[tuple[str, str, float]]
) -> Iterator[Comparison]:
    static = fixtures.static()
    task = semtut.RetrievalTask.from_pairs(fixtures.pairs[:pairs])
    relevant = {query: set(grades) for query, grades in task.qrels.items()}
    peer = evaluation.InformationRetrievalEvaluator(
        dict(task.queries), dict(task.documents), relevant, batch_size=2048, write_csv=False
    )
    yield Comparison(
        {
            f"evaluate: {len(task.queries):,} queries": partial(
                semtut.evaluate, fixtures.tower, task
            )
        },
        {"sentence-transformers": torch.no_grad()(partial(peer, static))},
    )
    first, second, scores = map(list, zip(*scored, strict=True))
    similar = evaluation.EmbeddingSimilarityEvaluator(first, second, scores, 2048, write_csv=False)
    yield Comparison(
        {
            f"evaluate: {len(scored):,} scored pairs": partial(
                semtut.evaluate, fixtures.tower, scored
            )
        },
        {"sentence-transformers": partial(similar, static)},
    )
