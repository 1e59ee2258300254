"""The objective of CDSSM: pick each query's clicked document out from its negatives."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semtut.hashing.batches import HashedCorpus, Packed
from semtut.hashing.log import ClickLog
from semtut.losses.clicks import click_loss
from semtut.models.cdssm import CDSSM
from semtut.training.negatives import line_up
from semtut.training.objective import Objective


class ClickBatch(NamedTuple):
    """``texts`` has, for each tower, this process's share of its texts and the number of them all.

    A shared tower reads the queries and then the documents.
    """

    texts: list[tuple[Packed, int]]
    clicked: Tensor
    candidates: Tensor | None
    barred: Tensor  # the few true places of click_loss's mask, once it is flattened


class ClickObjective(Objective):
    """Equation 6 on a click log, with ``negatives`` random ones, or all that the batch holds."""

    slow_batches = True

    def __init__(
        self, model: CDSSM, log: ClickLog, texts: HashedCorpus, negatives: int | None, typos: float
    ) -> None:
        super().__init__()
        self.model, self.log, self.texts = model, log, texts
        self.negatives, self.typos = negatives, typos

    def __len__(self) -> int:
        return len(self.log)

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> ClickBatch:
        documents, clicked, candidates, barred = line_up(self.log, rows, self.negatives, rng)
        texts = np.concatenate([self.log.queries[rows], documents])
        typos = np.repeat([self.typos, 0], [len(rows), len(documents)])
        cuts = [] if self.model.architecture.shared else [len(rows)]
        sides = zip(np.split(texts, cuts), np.split(typos, cuts), strict=True)
        return ClickBatch(
            [(self.texts.pack(t, rng, p, self.team.share(len(t))), len(t)) for t, p in sides],
            torch.from_numpy(clicked),
            None if candidates is None else torch.from_numpy(candidates),
            torch.from_numpy(np.flatnonzero(barred)),
        )

    def forward(self, batch: ClickBatch) -> dict[str, Tensor]:
        vectors = [
            self.team.gather(tower(share), self.team.counts(total))
            for tower, (share, total) in zip(self.model.towers, batch.texts, strict=True)
        ]
        size = len(batch.clicked)
        if self.model.architecture.shared:
            vectors = vectors[0].split([size, len(vectors[0]) - size])
        queries, documents = vectors
        width = len(documents) if batch.candidates is None else batch.candidates.shape[1]
        barred = queries.new_zeros(size * width, dtype=torch.bool)
        barred.index_fill_(0, batch.barred, True)
        loss = click_loss(
            queries,
            documents,
            batch.clicked,
            self.model.log_gamma.exp(),
            candidates=batch.candidates,
            barred=barred.view(size, width),
        )
        return {"click": loss}
