"""A sentence-transformers model as a student."""

import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from semtut.devices import to_device
from semtut.distillation.axes import closest_rotation, principal_axes
from semtut.distillation.dataset import DistillationDataset
from semtut.distillation.layers import layer_stack
from semtut.distillation.settings import DistillationRecipe, Stage
from semtut.distillation.students import Student
from semtut.distillation.tokens import Features, Tokens
from semtut.formats.manifest import list_files
from semtut.losses.cosines import normalize
from semtut.models.cdssm import Prompts, Role
from semtut.models.transformer import (
    encode_normalized,
    no_progress_bars,
    output_width,
    save_transformer,
    set_prompts,
)

_TEXTS_TO_FIT_PROJECTION = 2048
_TEXTS_TO_CHECK = 8
_PLAIN_ATTENTION_UP_TO = 128  # tokens; on a CPU the fused kernel's backward is slow for short texts


class TokenBatch(NamedTuple):
    """The features for each call of the model, and whether they are too many to hold at once."""

    groups: list[Features]
    needs_gradient_caching: bool


class TransformerStudent(Student[TokenBatch]):
    """It holds the activations of at most ``recipe.mini_batch_size`` texts."""

    model: SentenceTransformer

    def __init__(
        self,
        model: SentenceTransformer,
        texts: list[str],
        recipe: DistillationRecipe,
        prompts: Prompts,
        width: int,
        kept_layers: list[int] | None = None,
    ) -> None:
        super().__init__(recipe, prompts)
        self.model = model
        self.texts = texts
        self.width = width
        self.kept_layers = kept_layers
        set_prompts(model, prompts)
        model.similarity_fn_name = "cosine"  # which is what the losses train
        self.tokens = [Tokens(model, texts, prompts[role], role) for role in self.roles]
        self._pretrained = list(model.parameters())
        self._frozen = {id(weight) for weight in self._pretrained if not weight.requires_grad}
        self._cpu_tables = [
            module
            for module in model.modules()
            if isinstance(module, nn.Embedding) and module.weight.is_cpu
        ]
        if recipe.stages:
            layer_stack(model)  # which refuses a model that has no layers to open
        self.projection: Dense | None = None
        if recipe.stages or recipe.heads or width != output_width(model):
            self._add_projection(width)

        if kept_layers is not None:
            self.notes.append(f"Kept the teacher's layers {kept_layers}, counting from 0.")
        limit = model.max_seq_length or np.inf
        if count := self.tokens[0].count_reaching(limit):
            self.notes.append(
                f"{count:,} texts reach the student's limit of {limit:,} tokens and end there."
            )

    def _add_projection(self, width: int) -> None:
        """End the model with a linear layer and a normalisation.

        The layer starts as a rotation, so that the student loses nothing that it need not.
        """
        self._unprojected = encode_normalized(self.model, self.texts[:_TEXTS_TO_FIT_PROJECTION])
        self.model.truncate_dim = None
        self.projection = Dense(output_width(self.model), width, False, nn.Identity())
        self.model.append(self.projection.to(self.model.device))
        self.model.append(Normalize())
        if not self.recipe.uses_cosine_loss:
            self._set_projection(principal_axes(self._unprojected)[:, :width])

    def rotate_towards(self, dataset: DistillationDataset) -> None:
        if self.projection is not None:
            rows = np.arange(min(len(self._unprojected), dataset.real_count))
            targets = dataset.targets(rows)[:, : self.width]
            self._set_projection(closest_rotation(self._unprojected[rows], targets))

    def _set_projection(self, matrix: Tensor) -> None:
        """Columns of zeros leave out whatever the model's own ``truncate_dim`` used to cut off."""
        assert self.projection is not None
        weight = self.projection.linear.weight.data  # [width, the model's own width]
        weight.zero_()
        weight[:, : len(matrix)] = matrix.T

    def check_saving(self) -> list[str]:
        """Compare the vectors that training sees with those of search, before and after saving."""
        rows = np.arange(min(len(self.texts), _TEXTS_TO_CHECK))
        self.model.eval()
        with torch.no_grad():
            as_queries = rows + len(self.texts) if "query" in self.roles else rows
            trained: dict[Role, Tensor] = {
                "document": self._embed_in_order(rows),
                "query": self._embed_in_order(as_queries),
            }
        if not self._searches_with(self.model, trained):
            raise ValueError(
                "This student cannot be trained rightly: encode_query or encode_document treats a "
                "text otherwise than its forward pass does."
            )

        with tempfile.TemporaryDirectory() as scratch, no_progress_bars():
            self.write(Path(scratch))
            names = list_files(Path(scratch))
            try:
                reloaded = SentenceTransformer(
                    scratch,
                    device=str(self.model.device),
                    trust_remote_code=bool(self.model.trust_remote_code),  # as its owner loaded it
                )
                problem = None if self._searches_with(reloaded, trained) else "gives other vectors"
                del reloaded  # Windows cannot delete a file that is still mapped
            except Exception as error:  # each library underneath has its own kinds
                cause = str(error).strip().partition("\n")[0]
                problem = f"does not open ({cause})"
        if problem is not None:
            raise ValueError(
                f"This student will not be trained, because once it is saved it {problem}. "
                "Choose another student, such as 'ngram'."
            )
        return names

    def _embed_in_order(self, rows: np.ndarray) -> Tensor:
        batch, order = self.collate(rows, slice(None), np.random.default_rng(0))
        vectors = self.embed(to_device(batch, self.model.device))
        return normalize(vectors).cpu()[order.argsort()]

    def _searches_with(self, model: SentenceTransformer, wanted: dict[Role, Tensor]) -> bool:
        for role, vectors in wanted.items():
            found = encode_normalized(model, self.texts[: len(vectors)], f"encode_{role}")
            if found.shape != vectors.shape or (found - vectors).norm(dim=1).max() > 1e-3:
                return False
        return True

    def configuration(self) -> dict[str, object]:
        return {"layers": self.kept_layers, "prompts": self.prompts}

    def starting_weights(self) -> Iterator[np.ndarray]:
        for weight in self._pretrained:
            yield weight.numpy(force=True)

    def begin_stage(self, stage: Stage) -> torch.optim.Optimizer:
        """Stage 1 trains the projection; 2, the last three layers too; 3, everything."""
        self.model.train(self.recipe.dropout)
        if stage.number is not None and self.projection is not None:
            parts: list[nn.Module] = [self.projection]
            if stage.number >= 2:
                parts.append(layer_stack(self.model)[-3:])
            if stage.number == 3:
                parts.append(self.model)
            opened = {id(weight) for part in parts for weight in part.parameters()} - self._frozen
            for weight in self.model.parameters():
                weight.requires_grad_(id(weight) in opened)

        for table in self._cpu_tables:
            if table.weight.requires_grad:
                # Each group adds just its own rows to one lasting gradient, not a whole new table.
                table.sparse = True
                table.weight.grad = torch.zeros_like(table.weight)
        trainable = [weight for weight in self.model.parameters() if weight.requires_grad]
        return _AdamW(trainable, lr=stage.learning_rate, weight_decay=0.0, fused=True)

    def collate(
        self, rows: np.ndarray, shard: slice, rng: np.random.Generator
    ) -> tuple[TokenBatch, np.ndarray]:
        role_numbers, text_rows = np.divmod(rows[shard], len(self.texts))
        groups = []
        orders = []
        for number in np.unique(role_numbers).tolist():
            in_role = text_rows[role_numbers == number]
            some, order = self.tokens[number].groups(in_role, self.recipe.mini_batch_size)
            groups += some
            orders.append(order + number * len(self.texts))
        is_large = len(groups) > 1 and len(text_rows) > self.recipe.mini_batch_size
        return TokenBatch(groups, is_large), np.concatenate(orders)

    def embed(self, inputs: TokenBatch) -> Tensor:
        if inputs.needs_gradient_caching:
            vectors = [self._embed_without_activations(group) for group in inputs.groups]
        else:
            vectors = [self._embed_group(group) for group in inputs.groups]
        return torch.cat(vectors)[:, : self.model.truncate_dim]

    def _embed_without_activations(self, group: Features) -> Tensor:
        """Gradient caching: keep only the vectors, and encode again when their gradient comes."""
        vectors = checkpoint(self._embed_group, group, use_reentrant=False)
        torch.clear_autocast_cache()  # or all the groups' gradients would be summed in 16 bits
        return vectors

    def _embed_group(self, group: Features) -> Tensor:
        mask = group.get("attention_mask")
        is_short = mask is not None and mask.is_cpu and mask.shape[-1] <= _PLAIN_ATTENTION_UP_TO
        with sdpa_kernel(SDPBackend.MATH) if is_short else nullcontext():
            return self.model(dict(group))["sentence_embedding"]  # it writes into its argument

    def end_training(self) -> None:
        self.model.eval()
        self.model.zero_grad()
        for table in self._cpu_tables:
            table.sparse = False

    def write(self, folder: Path) -> None:
        save_transformer(self.model, folder)


class _AdamW(torch.optim.AdamW):
    """Keeps its gradients' memory from step to step."""

    def zero_grad(self, set_to_none: bool = False) -> None:
        super().zero_grad(set_to_none=False)
