"""Each step's batch, built ahead of time so that an accelerator does not wait for Python."""

import multiprocessing
import os
import shutil
import sys
from collections.abc import Generator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only
from torch.utils.data import DataLoader, Dataset

from semtut.training.budget import steps_per_epoch
from semtut.training.objective import Objective

_MOST_WORKERS, _EXAMPLES_FOR_A_WORKER, _BATCHES_IN_A_PARCEL = 12, 4096, 4


class Batches(Dataset):
    """Endless epochs of nearly equal batches: a tiny last one would have few pairs to compare.

    A batch depends only on the seed and its step's number. So any process can build any batch, and
    a run resumes from that number alone.
    """

    def __init__(self, objective: Objective, batch_size: int, seed: int) -> None:
        self.objective, self.seed = objective, seed
        self.per_epoch = steps_per_epoch(len(objective), batch_size)
        if (smallest := len(objective) // self.per_epoch) < objective.team.size:
            raise ValueError(
                f"A batch of {smallest} is too few to share among {objective.team.size} processes. "
                "Raise batch_size, or start fewer."
            )
        self._epoch: int | None = None

    def __getitem__(self, step: int) -> Any:
        epoch, place = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            order = np.random.default_rng([self.seed, epoch]).permutation(len(self.objective))
            self._epoch, self._rows = epoch, np.array_split(order, self.per_epoch)
        rng = np.random.default_rng([self.seed, epoch, 1 + place])
        return self.objective.batch(self._rows[place], rng)

    def feed(self, device: torch.device, first_step: int) -> Generator[Any, None, None]:
        """The batches from ``first_step`` on, on ``device``."""
        if device.type == "cpu":  # whose cores are all needed for the step itself
            return (self[step] for step in count(first_step))
        return self.ahead(device, first_step, self._workers())

    def ahead(
        self, device: torch.device, first_step: int, workers: int
    ) -> Generator[Any, None, None]:
        """The same batches, built by other processes and copied without making the host wait."""
        loader = DataLoader(
            self,
            batch_size=_BATCHES_IN_A_PARCEL if workers else 1,
            sampler=count(first_step),
            collate_fn=Parcel.of,
            num_workers=workers,
            multiprocessing_context="fork" if workers else None,
            pin_memory=device.type not in ("cpu", "mps"),
        )
        parcels = iter(loader)
        try:
            while True:
                yield from next(parcels).open(device)
        finally:
            del parcels  # which stops the workers

    def _workers(self) -> int:
        """Workers are forked, which shares the corpus with them, and is safe only on Linux."""
        can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
        if not (self.objective.slow_batches and can_fork and os.path.isdir("/dev/shm")):
            return 0
        neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        spare_cores = len(os.sched_getaffinity(0)) // neighbours - 2
        # Batches travel through shared memory, of which a container often has only 64 MB.
        parcel_bytes = _BATCHES_IN_A_PARCEL * len(Parcel.of(self[0]).content)
        room = shutil.disk_usage("/dev/shm").free // (4 * parcel_bytes)
        worthwhile = len(self.objective) // _EXAMPLES_FOR_A_WORKER
        return max(min(_MOST_WORKERS, spare_cores, room // neighbours, worthwhile), 0)


@dataclass(frozen=True)
class _Place:
    start: int
    stop: int
    dtype: torch.dtype
    shape: torch.Size


@dataclass
class Parcel:
    """Many tensors as one run of bytes, since moving a tensor costs much the same at any size.

    >>> Parcel.of([torch.tensor([1, 2]), torch.from_numpy(np.empty(0)), "a"]).open("cpu")
    [tensor([1, 2]), tensor([], dtype=torch.float64), 'a']
    """

    content: Tensor
    layout: Any

    @classmethod
    def of(cls, batch: Any) -> "Parcel":
        parts, end = [], 0

        def place(tensor: Tensor) -> _Place:
            nonlocal end
            start, end = end, end + tensor.nbytes + -tensor.nbytes % 16  # each must start aligned
            if tensor.numel():  # an empty one may have strides that no view accepts
                parts.append(tensor.flatten().contiguous().view(torch.uint8))
            parts.append(torch.zeros(-tensor.nbytes % 16, dtype=torch.uint8))
            return _Place(start, start + tensor.nbytes, tensor.dtype, tensor.shape)

        layout = tree_map_only(Tensor, place, batch)
        return cls(torch.cat(parts), layout)

    def pin_memory(self) -> "Parcel":
        return Parcel(self.content.pin_memory(), self.layout)

    def open(self, device: torch.device | str) -> Any:
        content = self.content.to(device, non_blocking=self.content.is_pinned())
        return tree_map_only(
            _Place, lambda p: content[p.start : p.stop].view(p.dtype).view(p.shape), self.layout
        )
