"""The report of a ranker: its scores on held-out queries, beside untrained baselines."""

from semtut.data.tasks import RetrievalTask
from semtut.data.texts import Pair
from semtut.evaluation.ranking import chance, rank, score
from semtut.evaluation.report import Report
from semtut.models.encoding import Encoder


def ranking_report(model: Encoder, held: list[Pair]) -> Report:
    if not held:
        return Report("No queries were held out", {})
    task = RetrievalTask.from_pairs(held)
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
    outcome = "is level with" if abs(gap) < 0.005 else "beats" if gap > 0 else "loses to"
    verdict = (
        f"The model {outcome} the better untrained baseline, {rival}: "
        f"nDCG@10 {ndcg['model']:.3f} against {ndcg[rival]:.3f}."
    )
    title = (
        f"{len(task.queries):,} held-out queries, ranking their {len(task.documents):,} documents"
    )
    return Report(title, columns, verdict)
