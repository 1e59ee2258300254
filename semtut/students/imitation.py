"""Train a student on Jasper's losses, in one stage or in the paper's three."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from semtut.losses.jasper import jasper_terms
from semtut.students.base import Student
from semtut.students.kinds import Settings
from semtut.students.lessons import Lessons
from semtut.students.plan import Plan
from semtut.team import ALONE, Team
from semtut.training.budget import Budget, steps_per_epoch
from semtut.training.checkpoints import Checkpoint
from semtut.training.history import History
from semtut.training.loop import train
from semtut.training.objective import Objective


class Imitation(Objective):
    """The losses on a student's vectors, and on the prefix of each width in ``heads``."""

    def __init__(
        self,
        student: Student,
        lessons: Lessons,
        settings: Settings,
        heads: Sequence[int] = (),
        team: Team = ALONE,
    ) -> None:
        super().__init__()
        self.student, self.lessons, self.heads, self.team = student, lessons, heads, team
        self.slow_batches, self.margin = student.slow_batches, settings.margin
        self.cosine = {name: w for name, w in settings.losses.items() if w and name == "cosine"}
        self.relational = {name: w for name, w in settings.losses.items() if w and name != "cosine"}

    def __len__(self) -> int:
        return len(self.lessons)

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[Any, Tensor, int]:
        inputs, order = self.student.batch(rows, self.team.share(len(rows)), rng)
        return inputs, self.lessons.targets(order), len(rows)

    def forward(self, batch: tuple[Any, Tensor, int]) -> dict[str, Tensor]:
        inputs, targets, size = batch
        counts = self.team.counts(size)
        student = self.team.gather(self.student(inputs), counts)
        teacher = self.team.gather(targets, counts)
        terms = self._terms(student, teacher, self.cosine)
        for width in self.heads:
            # As in the paper, a head has only the relational losses, if the run has any.
            head = self._terms(student[:, :width], teacher, {} if self.relational else self.cosine)
            terms |= {f"{name}@{width}": term for name, term in head.items()}
        return terms

    def _terms(
        self, student: Tensor, teacher: Tensor, cosine: dict[str, float]
    ) -> dict[str, Tensor]:
        terms = jasper_terms(student, teacher[:, : student.shape[1]], cosine) if cosine else {}
        if self.relational:
            terms |= jasper_terms(student, teacher, self.relational, self.margin)
        return terms


def imitate(
    student: Student,
    lessons: Lessons,
    plan: Plan,
    budget: Budget,
    checkpoints: Sequence[Checkpoint | None],
    *,
    seed: int,
    team: Team,
    **options: Any,
) -> History:
    """Train ``student`` in place. ``options`` go to the training loop."""
    settings, history = plan.settings, History()
    rates = plan.rates
    student.train(settings.dropout)
    per_epoch = steps_per_epoch(len(lessons), settings.batch_size)
    budget = budget.or_default(settings.epochs, settings.least_steps, per_epoch)
    budgets = budget.parts(len(rates), per_epoch)
    for stage, (rate, part) in enumerate(zip(rates, budgets, strict=True), start=1):
        if plan.stages:
            student.enter_stage(stage)
        heads = plan.heads if stage == len(rates) else ()
        objective = Imitation(student, lessons, settings, heads, team)
        optimizer = student.optimizer(rate)
        history.extend(
            train(
                objective,
                optimizer,
                part,
                batch_size=settings.batch_size,
                seed=seed + stage,
                checkpoint=checkpoints[stage - 1],
                **options,
            )
        )
    student.eval().finish()
    return history
