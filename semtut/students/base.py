"""What distillation needs from a student, whatever its kind."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn


class Student(nn.Module):
    """A model together with its training texts. Calling it on a batch gives the texts' vectors."""

    model: Any
    notes: list[str]  # what the report should say about how it was set up
    slow_batches = False  # as for an Objective

    def batch(
        self, rows: np.ndarray, share: slice, rng: np.random.Generator
    ) -> tuple[Any, np.ndarray]:
        """The input for a share of these texts, and its rows in the order of its vectors."""
        raise NotImplementedError

    def enter_stage(self, stage: int) -> None:
        """Open to training only the weights of this stage, from 1 to 3."""
        raise NotImplementedError

    def optimizer(self, rate: float) -> torch.optim.Optimizer:
        raise NotImplementedError

    def finish(self) -> None:
        """Called once, after training."""

    def write(self, folder: Path) -> None:
        raise NotImplementedError
