"""The report of a ranker: its scores on held-out queries, beside untrained baselines."""

from semtut.data.tasks import Pair, RetrievalTask
from semtut.evaluation.evaluate import rank
from semtut.evaluation.metrics import chance, score
from semtut.evaluation.report import Report
from semtut.retrieval.dense import Encoder


def ranking_report(model: Encoder, held_out: list[Pair]) -> Report:
    if not held_out:
        return Report("No queries were held out", {})
    task = RetrievalTask.from_pairs(held_out)
    columns = {
        "model": score(task, rank(task, model)),
        "model + BM25": score(task, rank(task, model, hybrid=True)),
        "BM25": score(task, rank(task, "bm25")),
        "TF-IDF": score(task, rank(task, "tfidf")),
        "chance": chance(task),
    }
    ndcg = {name: column["nDCG@10"] for name, column in columns.items()}
    rival = max(["BM25", "TF-IDF"], key=ndcg.__getitem__)
    gap = ndcg["model"] - ndcg[rival]
    if abs(gap) < 0.005:
        outcome = "is level with"
    elif gap > 0:
        outcome = "beats"
    else:
        outcome = "loses to"
    verdict = (
        f"The model {outcome} the better untrained baseline, {rival}: "
        f"nDCG@10 {ndcg['model']:.3f} against {ndcg[rival]:.3f}."
    )
    title = (
        f"{len(task.queries):,} held-out queries, ranking their {len(task.documents):,} documents"
    )
    return Report(title, columns, verdict)
