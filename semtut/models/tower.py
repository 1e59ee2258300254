"""One tower of CDSSM: equations 1 to 3, without ever building the wide input."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from semtut.hashing.batches import Bags, Packed
from semtut.models.architecture import Architecture


class Tower(nn.Module):
    """Maps packed texts to vectors.

    ``table`` is the convolution matrix, laid out by n-gram: row ``g`` holds, one after another,
    the K numbers that n-gram ``g`` adds when its word is in each slot of the window.
    """

    def __init__(self, architecture: Architecture, ngrams: int) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.table = nn.Parameter(torch.empty(ngrams, a.window * a.width))
        if not self.table.is_meta:  # on that device, which loading uses, normal_ imports a compiler
            nn.init.normal_(self.table, std=0.05)
        self.bias = nn.Parameter(torch.zeros(a.width)) if a.bias else None
        self.semantic = nn.Linear(a.width, a.semantic_width, a.bias) if a.semantic_width else None
        self.projection = None
        if a.projection_width:
            self.projection = nn.Linear(a.semantic_width or a.width, a.projection_width, bias=False)

    def forward(self, batch: Packed) -> Tensor:
        return self.finish(self.pool(*self.convolve(batch)))

    def convolve(self, batch: Packed) -> tuple[Tensor, Bags]:
        """The convolution's rows before tanh, and which of those rows make up each text."""
        if batch.usage is None:
            table = self.table if torch.is_grad_enabled() else self.table.detach()  # much faster
            features = reduce_bags(table, batch.words, "sum")
        else:
            features = _SumWithSparseGradient.apply(self.table, batch)
        texts = batch.texts
        if self.architecture.window > 1:  # otherwise a word has the same row wherever it stands
            features, texts = add_windows(features, texts, self.architecture.window)
        return (features if self.bias is None else features + self.bias), texts

    def pool(self, features: Tensor, texts: Bags) -> Tensor:
        """The vector v of each text."""
        squash = torch.tanh if self.architecture.tanh else torch.positive
        if self.architecture.pooling == "max":  # tanh is increasing, so it can wait
            return squash(reduce_bags(features, texts, "max"))
        return reduce_bags(squash(features), texts, "mean")

    def finish(self, v: Tensor) -> Tensor:
        """The layers after the pooling."""
        y = v if self.semantic is None else torch.tanh(self.semantic(v))
        return y if self.projection is None else self.projection(y)


def reduce_bags(rows: Tensor, bags: Bags, mode: str) -> Tensor:
    """The sum, mean or maximum of each bag's rows. An empty bag gives zeros."""
    return F.embedding_bag(bags.items, rows, bags.offsets, mode=mode, include_last_offset=True)


def add_windows(words: Tensor, texts: Bags, window: int) -> tuple[Tensor, Bags]:
    """At each position, add up what the word in each slot of the window contributes."""
    positions = torch.arange(len(texts.items), device=words.device)
    owners = torch.bucketize(positions, texts.offsets, right=True)
    slots = torch.arange(window, device=words.device)
    wanted = positions[:, None] + slots - window // 2
    neighbours = wanted.clamp(0, len(positions) - 1)
    inside = (neighbours == wanted) & (owners[neighbours] == owners[:, None])
    slices = words.view(len(words) * window, words.shape[1] // window)
    sums = F.embedding_bag(
        texts.items[neighbours] * window + slots,
        slices,
        mode="sum",
        per_sample_weights=inside.to(words.dtype),
    )
    return sums, Bags(positions, texts.offsets)


class _SumWithSparseGradient(torch.autograd.Function):
    """Sum each word's rows of the table. Backward is the same sum with the roles exchanged."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, batch: Packed) -> Tensor:
        ctx.usage, ctx.shape = batch.usage, table.shape
        return reduce_bags(table.detach(), batch.words, "sum")

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        rows = reduce_bags(gradients[0].contiguous(), ctx.usage.words, "sum")
        indices = ctx.usage.ngrams[None].clone()  # autograd copies a gradient that it cannot own
        with torch.sparse.check_sparse_tensor_invariants(False):  # checking would wait for a GPU
            return torch.sparse_coo_tensor(indices, rows, ctx.shape), None
