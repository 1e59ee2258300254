"""A sentence-transformers model as a student."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from semtut.models.transformer import output_width, save_transformer
from semtut.students.base import Student
from semtut.students.layers import layer_stack
from semtut.training.tokens import Features, Tokens

MINI_BATCH = 128
_PLAIN_ATTENTION_UP_TO = 128  # tokens; on a CPU the fused kernel's backward is slow for short texts


class _AdamW(torch.optim.AdamW):
    """Keeps its gradients' memory from step to step."""

    def zero_grad(self, set_to_none: bool = False) -> None:
        super().zero_grad(set_to_none=False)


class TransformerStudent(Student):
    """Trains ``model`` in place, holding the activations of at most ``mini_batch`` texts."""

    def __init__(
        self, model: SentenceTransformer, texts: list[str], mini_batch: int = MINI_BATCH
    ) -> None:
        super().__init__()
        self.model, self.tokens, self.notes = model, Tokens(model, texts), []
        self.mini_batch = mini_batch
        self._frozen = {id(weight) for weight in model.parameters() if not weight.requires_grad}
        self._tables = [
            m for m in model.modules() if isinstance(m, nn.Embedding) and m.weight.is_cpu
        ]
        limit = model.max_seq_length or np.inf
        if cut := self.tokens.count_reaching(limit):
            self.notes.append(
                f"{cut:,} texts reach the student's limit of {limit:,} tokens and end there."
            )

    def project(self, matrix: Tensor) -> None:
        """End the model with a linear layer that starts as ``matrix``, and a normalisation."""
        rows, columns = matrix.shape
        # Columns of zeros leave out whatever the model's own truncate_dim used to cut off.
        self.model.truncate_dim = None
        weight = nn.functional.pad(matrix.T, (0, output_width(self.model) - rows)).contiguous()
        self.projection = Dense(weight.shape[1], columns, False, nn.Identity(), init_weight=weight)
        self.model.append(self.projection.to(self.model.device)).append(Normalize())

    def enter_stage(self, stage: int) -> None:
        """Stage 1 trains the projection; 2, the last three layers too; 3, everything."""
        parts = [self.projection, layer_stack(self.model)[-3:], self.model][:stage]
        open_now = {id(weight) for part in parts for weight in part.parameters()} - self._frozen
        for weight in self.model.parameters():
            weight.requires_grad_(id(weight) in open_now)

    def batch(
        self, rows: np.ndarray, share: slice, rng: np.random.Generator
    ) -> tuple[tuple[list[Features], bool], np.ndarray]:
        groups, order = self.tokens.groups(rows[share], self.mini_batch)
        return (groups, len(groups) > 1 and len(order) > self.mini_batch), order

    def forward(self, batch: tuple[list[Features], bool]) -> Tensor:
        groups, is_large = batch
        vectors = map(self._encode_and_forget if is_large else self._encode, groups)
        return torch.cat(list(vectors))[:, : self.model.truncate_dim]

    def _encode_and_forget(self, group: Features) -> Tensor:
        """Gradient caching: keep only the vectors, and encode again when their gradient comes."""
        vectors = checkpoint(self._encode, group, use_reentrant=False)
        torch.clear_autocast_cache()  # or all the groups' gradients would be summed in 16 bits
        return vectors

    def _encode(self, group: Features) -> Tensor:
        mask = group.get("attention_mask")
        is_short = mask is not None and mask.is_cpu and mask.shape[-1] <= _PLAIN_ATTENTION_UP_TO
        with sdpa_kernel(SDPBackend.MATH) if is_short else nullcontext():
            return self.model(dict(group))["sentence_embedding"]  # it writes into its argument

    def optimizer(self, rate: float) -> torch.optim.Optimizer:
        trainable = [weight for weight in self.model.parameters() if weight.requires_grad]
        for table in self._tables:
            # Each group adds just its own rows to one lasting gradient, not a whole new table.
            if table.weight.requires_grad:
                table.sparse, table.weight.grad = True, torch.zeros_like(table.weight)
        return _AdamW(trainable, lr=rate, weight_decay=0.0, fused=True)

    def finish(self) -> None:
        self.model.zero_grad()
        for table in self._tables:
            table.sparse = False

    def write(self, folder: Path) -> None:
        save_transformer(self.model, folder)
