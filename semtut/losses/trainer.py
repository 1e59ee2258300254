"""Jasper's losses in the form that ``SentenceTransformerTrainer`` calls."""

from collections.abc import Iterable, Mapping
from typing import Any

from torch import Tensor, nn

from semtut.losses.jasper import MARGIN, PAPER_WEIGHTS, check_settings, jasper_terms
from semtut.team import ALONE, Team


class JasperLoss(nn.Module):
    """Any weighted mix of Jasper's losses, for ``SentenceTransformerTrainer``.

    The data set needs one text column, and a ``label`` column that holds the teacher's vector of
    each text. The trainer adds the terms up, and logs each under its name.

    Args:
        model: the student.
        weights: a weight for each loss to use, out of ``"cosine"``, ``"similarity"`` and
            ``"triplet"``. The default is the paper's mix, whose cosine term needs equal widths.
        margin: the triplet loss's margin.
        gather_across_devices: whether, with several processes, the losses compare the texts of
            all their batches, and not only those of each process's own.

    >>> import torch
    >>> loss = JasperLoss(nn.Identity(), {"similarity": 1})
    >>> loss([{"sentence_embedding": torch.eye(2)}], labels=torch.ones(2, 5))
    {'similarity': tensor(0.5000)}
    """

    def __init__(
        self,
        model: nn.Module,
        weights: Mapping[str, float] = PAPER_WEIGHTS,
        margin: float = MARGIN,
        gather_across_devices: bool = False,
    ) -> None:
        super().__init__()
        check_settings(weights, margin)
        self.model, self.weights, self.margin = model, dict(weights), margin
        self.gather_across_devices = gather_across_devices

    def forward(
        self, sentence_features: Iterable[dict[str, Any]], labels: Tensor | None
    ) -> dict[str, Tensor]:
        columns = list(sentence_features)
        if len(columns) != 1 or labels is None:
            raise ValueError(
                "JasperLoss needs one text column and a 'label' column of teacher vectors; got "
                f"{len(columns)} text column(s) and {'no' if labels is None else 'a'} label column."
            )
        student = self.model(columns[0])["sentence_embedding"]
        team = Team.current() if self.gather_across_devices else ALONE
        counts = team.from_each(len(labels))
        student, teacher = team.gather(student, counts), team.gather(labels, counts)
        return jasper_terms(student, teacher, self.weights, self.margin)

    def get_config_dict(self) -> dict[str, Any]:
        """The settings that the trainer writes into the model card."""
        names = ["weights", "margin", "gather_across_devices"]
        return {name: getattr(self, name) for name in names}
