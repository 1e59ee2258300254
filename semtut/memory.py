"""Two ways to keep Python's handling of memory from costing more than the work itself."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor


@contextmanager
def collector_paused() -> Iterator[None]:
    """Making millions of small lists sets the cycle collector off again and again, for nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def large_empty(rows: int, columns: int, device: torch.device | str) -> Tensor:
    """An unfilled float32 matrix. NumPy asks Linux for huge pages, which fill far sooner."""
    if torch.device(device).type == "cpu":
        return torch.from_numpy(np.empty((rows, columns), np.float32))
    return torch.empty(rows, columns, device=device)
