"""The objective of distillation: Jasper's losses between a student's vectors and its teachers'."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from semtut.distillation.dataset import DistillationDataset
from semtut.distillation.settings import DistillationRecipe
from semtut.distillation.students import Student
from semtut.distillation.transformer_student import TokenBatch
from semtut.distributed import SINGLE_PROCESS, DistributedContext
from semtut.hashing.batches import PackedBatch
from semtut.losses.jasper import jasper_terms
from semtut.training.loop import Objective


class DistillationBatch(NamedTuple):
    """This process's shard of the inputs and targets, and the size B of the whole batch."""

    inputs: PackedBatch | TokenBatch
    targets: Tensor
    total: int


class JasperObjective(Objective):
    """The recipe's losses on a student's vectors, and on the prefix of each width in ``heads``."""

    def __init__(
        self,
        student: Student,
        dataset: DistillationDataset,
        recipe: DistillationRecipe,
        heads: Sequence[int] = (),
        distributed: DistributedContext = SINGLE_PROCESS,
    ) -> None:
        super().__init__(student.model, distributed)
        self.student = student
        self.dataset = dataset
        self.recipe = recipe
        self.heads = heads
        self.wants_workers = student.wants_workers

    def __len__(self) -> int:
        return len(self.dataset)

    def collate(self, rows: np.ndarray, rng: np.random.Generator) -> DistillationBatch:
        inputs, order = self.student.collate(rows, self.distributed.shard(len(rows)), rng)
        return DistillationBatch(inputs, self.dataset.targets(order), len(rows))

    def forward(self, batch: DistillationBatch) -> dict[str, Tensor]:
        sizes = self.distributed.shard_sizes(batch.total)
        vectors = self.distributed.all_gather(self.student.embed(batch.inputs), sizes)  # [B, d_s]
        targets = self.distributed.all_gather(batch.targets, sizes)  # [B, d_t]
        # A narrower student copies the targets' first coordinates, which are their principal axes.
        cosine_targets = targets[:, : vectors.shape[1]]
        return jasper_terms(
            vectors, targets, self.recipe.losses, self.recipe.margin, self.heads, cosine_targets
        )
