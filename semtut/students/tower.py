"""A CDSSM-family tower as a student."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from semtut.hashing.batches import HashedCorpus, Packed
from semtut.models.cdssm import CDSSM
from semtut.students.base import Student
from semtut.training.optimizer import RowAdagrad


class TowerStudent(Student):
    """Trains ``model`` in place. It sees some words misspelt, where the teacher saw them right."""

    slow_batches = True

    def __init__(self, model: CDSSM, texts: HashedCorpus, typos: float) -> None:
        super().__init__()
        self.model, self.texts, self.typos, self.notes = model, texts, typos, []

    def batch(
        self, rows: np.ndarray, share: slice, rng: np.random.Generator
    ) -> tuple[Packed, np.ndarray]:
        return self.texts.pack(rows, rng, self.typos, share), rows[share]

    def forward(self, batch: Packed) -> Tensor:
        return self.model.tower("document")(batch)

    def optimizer(self, rate: float) -> torch.optim.Optimizer:
        return RowAdagrad(self.model.parameters(), rate)

    def finish(self) -> None:
        self.model.round_tables()

    def write(self, folder: Path) -> None:
        self.model.write(folder)
