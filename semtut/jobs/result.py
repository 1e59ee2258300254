"""What a training job returns."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from semtut.evaluation.report import Report
from semtut.training.history import History

Model = TypeVar("Model")


@dataclass(frozen=True)
class Result(Generic[Model]):
    """The ``model``, its held-out ``report``, its loss's ``history``, and a ``description``.

    >>> import semtut
    >>> pairs = [("pet", "a cat"), ("ship", "a boat")]
    >>> result = semtut.train_cdssm(pairs, holdout=0, steps=3, progress=False)
    >>> len(result.history.losses["click"]), result.model.encode("a cat").shape
    (3, (512,))
    """

    model: Model
    report: Report
    history: History = field(repr=False)
    description: str = field(repr=False)


def describe_run(history: History, examples: str) -> str:
    return (
        f"Trained on {examples} for {history.steps:,} steps "
        f"({history.epochs:.1f} epochs, {history.seconds:.0f} s)."
    ) + (f" The first {history.resumed:,} steps came from a checkpoint." if history.resumed else "")
