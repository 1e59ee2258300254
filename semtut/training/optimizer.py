"""An optimiser whose step costs only as much as the rows that the batch used."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT


class RowAdagrad(torch.optim.Optimizer):
    """Adagrad with one accumulator for each row of a weight, not for each number in it.

    A row moves by ``lr * g / sqrt(the sum, over its steps so far, of mean(g ** 2))``, so rare
    n-grams learn fast and common ones settle. A sparse gradient must name each row once.
    """

    def __init__(self, params: ParamsT, lr: float) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._update(weight, weight.grad, group["lr"])

    def _update(self, weight: Tensor, gradient: Tensor, rate: float) -> None:
        matrix = weight.view(-1, weight.shape[-1] if weight.ndim else 1)
        state = self.state[weight]
        if not state:
            state["sums"] = matrix.new_zeros(len(matrix))
        if gradient.is_sparse:
            rows, values = gradient._indices()[0], gradient._values()
        else:
            rows, values = torch.arange(len(matrix), device=matrix.device), gradient.view_as(matrix)
        squares = torch.linalg.vector_norm(values, dim=1).square_()
        sums = state["sums"].index_add_(0, rows, squares, alpha=1 / matrix.shape[1])
        values /= sums.index_select(0, rows).sqrt_().add_(1e-10).div_(-rate)[:, None]
        matrix.index_add_(0, rows, values)
