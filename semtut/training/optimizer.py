"""An optimiser whose step costs only as much as the rows that the batch used."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT


class RowAdagrad(torch.optim.Optimizer):
    """Adagrad with one accumulator for each row of a weight, not for each number in it.

    A row keeps a running total of the mean square of its gradient, and its learning rate is divided
    by the root of that. So rare n-grams learn fast and common ones settle. A sparse gradient must
    name each row once. ``reference.row_adagrad_step`` is the plain form.

    >>> import torch
    >>> from semtut.training.optimizer import RowAdagrad
    >>> table = torch.nn.Parameter(torch.zeros(1, 2))
    >>> table.grad = torch.tensor([[1.0, 7.0]])
    >>> RowAdagrad([table], lr=1.0).step()
    >>> table.data
    tensor([[-0.2000, -1.4000]])
    """

    def __init__(self, params: ParamsT, lr: float) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._update(weight, weight.grad, group["lr"])
        return loss

    def _update(self, weight: Tensor, gradient: Tensor, learning_rate: float) -> None:
        """To save a copy, the gradient is scaled in place and becomes the update."""
        width = weight.shape[-1] if weight.ndim else 1
        matrix = weight.view(-1, width)
        state = self.state[weight]
        if not state:
            state["sums"] = matrix.new_zeros(len(matrix))
        if gradient.is_sparse:
            rows = gradient._indices()[0]  # [rows used]
            values = gradient._values()  # [rows used, width]
        else:
            rows = torch.arange(len(matrix), device=matrix.device)
            values = gradient.view_as(matrix)

        squares = torch.linalg.vector_norm(values, dim=1).square_()
        state["sums"].index_add_(0, rows, squares, alpha=1 / width)
        roots = state["sums"].index_select(0, rows).sqrt_() + 1e-10
        divisors = roots / -learning_rate  # negative, so that the rows move against the gradient
        values /= divisors[:, None]
        matrix.index_add_(0, rows, values)
