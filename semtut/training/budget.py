"""How long to train, and the learning rate along the way."""

import math
from dataclasses import dataclass

from semtut.checks import check_count, check_positive

WARM_UP = 0.05


@dataclass(frozen=True)
class Budget:
    """Limits on a run. It ends at whichever comes first."""

    epochs: int | None = None
    steps: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        for name, count in (("epochs", self.epochs), ("steps", self.steps)):
            if count is not None:
                check_count(name, count)
        if self.minutes is not None:
            check_positive("minutes", self.minutes)

    def or_default(self, epochs: int, least_steps: int, per_epoch: int) -> "Budget":
        """This budget or, if it sets no limit, ``epochs`` or as many as make ``least_steps``."""
        enough = max(epochs, math.ceil(least_steps / per_epoch))
        return Budget(epochs=enough) if self == Budget() else self

    def parts(self, count: int, per_epoch: int) -> list["Budget"]:
        """This budget in ``count`` nearly equal parts, each of at least one step.

        >>> [part.steps for part in Budget(epochs=2).parts(3, per_epoch=10)]
        [6, 7, 7]
        """
        limits = [n for n in (self.steps, self.epochs and self.epochs * per_epoch) if n]
        steps = [max((min(limits) + i) // count, 1) if limits else None for i in range(count)]
        return [Budget(None, some, self.minutes and self.minutes / count) for some in steps]

    def spent(self, steps: int, per_epoch: int, seconds: float) -> float:
        """The share of the budget that is used up.

        >>> Budget(epochs=2, minutes=1).spent(steps=5, per_epoch=10, seconds=30)
        0.5
        """
        return max(
            steps / (self.steps or math.inf),
            steps / per_epoch / (self.epochs or math.inf),
            seconds / 60 / (self.minutes or math.inf),
        )


def steps_per_epoch(examples: int, batch_size: int) -> int:
    return math.ceil(examples / batch_size)


def rate_factor(spent: float, step_share: float) -> float:
    """The share of the peak learning rate to use: a short climb, then a straight line to zero.

    It follows the share of the budget spent, so a run limited by the clock also ends gently.
    ``step_share`` is one step's share, which keeps the first step from being wasted at rate zero.
    """
    return min((spent + step_share) / WARM_UP, (1 - spent) / (1 - WARM_UP), 1.0)
