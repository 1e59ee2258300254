"""The report of a distillation."""

import warnings
from collections.abc import Sequence
from time import perf_counter
from typing import Any

from torch import Tensor, nn

from semtut.evaluation.agreement import cosine_spread, neighbour_recall, rank_agreement
from semtut.evaluation.report import Report
from semtut.models.encoding import encode

Column = dict[str, float]
COLLAPSED_BELOW = 0.1  # of the teacher's spread
NOTICEABLE = 0.005


class Examiner:
    """Measures models on held-out ``texts``, for which the teachers' vectors are ``wanted``."""

    def __init__(self, texts: list[str], wanted: Tensor, shares_space: bool) -> None:
        self.texts, self.wanted, self.shares_space = texts, wanted, shares_space
        self.columns: dict[str, Column] = {}

    def examine_teachers(self, models: Sequence[nn.Module], texts_per_second: float | None) -> None:
        cost = _cost(models, texts_per_second) if texts_per_second else {}
        self.columns["teacher"] = self._quality(self.wanted, self.shares_space) | cost

    def examine(self, name: str, model: Any, heads: Sequence[int] = ()) -> None:
        encode(model, self.texts[:2])  # the first call pays one-off costs
        start = perf_counter()
        vectors = encode(model, self.texts).cpu()
        cost = _cost([model], len(self.texts) / (perf_counter() - start))
        self.columns[name] = self._quality(vectors, self.shares_space) | cost
        for width in heads:
            self.columns[f"{name}, {width}"] = self._quality(vectors[:, :width], False)

    def report(self) -> Report:
        verdict = _verdict(*(self.columns[name] for name in ("teacher", "before", "after")))
        return Report(f"On {len(self.texts):,} held-out texts", self.columns, verdict)

    def _quality(self, vectors: Tensor, shares_space: bool) -> Column:
        k = min(10, (len(vectors) - 1) // 2)
        column = {
            "agreement": rank_agreement(vectors, self.wanted),
            f"recall@{k}": neighbour_recall(vectors, self.wanted, k),
        }
        if shares_space:
            recall = neighbour_recall(vectors, self.wanted, k, index=self.wanted)
            column[f"recall@{k}, teacher's index"] = recall
        return column | {"spread": cosine_spread(vectors), "width": vectors.shape[1]}


def _cost(models: Sequence[nn.Module], texts_per_second: float) -> Column:
    weights = sum(w.numel() for model in models for w in model.parameters() if w.ndim)
    return {"parameters": weights, "texts/s": round(texts_per_second)}


def _verdict(teacher: Column, before: Column, after: Column) -> str:
    """Say how the run went, and warn if it went badly."""
    gain = after["agreement"] - before["agreement"]
    change = f"from {before['agreement']:.3f} to {after['agreement']:.3f}"
    if not after["spread"] >= COLLAPSED_BELOW * teacher["spread"]:  # a NaN fails this too
        bad_news = (
            f"The student has collapsed: its cosines spread by only {after['spread']:.4f}, against "
            f"the teacher's {teacher['spread']:.4f}. Do not use it; try a lower learning_rate."
        )
    elif gain < -NOTICEABLE:
        bad_news = (
            f"The student got worse: its agreement with the teacher fell {change}. "
            "Try a lower learning_rate or more texts."
        )
    elif gain < NOTICEABLE:
        return f"The student hardly changed: its agreement with the teacher went {change}."
    else:
        return f"The student improved: its agreement with the teacher rose {change}."
    warnings.warn(bad_news, stacklevel=4)
    return bad_news
