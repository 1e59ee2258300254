"""The processes that share one job under ``torchrun`` or ``accelerate launch``.

Each process encodes its share of a batch. All of them gather every vector and compute the same
loss, so a team trains as one process would at the same ``batch_size``. A team of one does nothing.
"""

import atexit
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from semtut.devices import choose_device

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    """This process is number ``rank`` of ``size``. The first one owns the files and the clock."""

    rank: int = 0
    size: int = 1

    @classmethod
    def current(cls) -> "Team":
        """The processes that ``torch.distributed`` has already connected."""
        connected = dist.is_available() and dist.is_initialized()
        return cls(dist.get_rank(), dist.get_world_size()) if connected else cls()

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def counts(self, total: int) -> list[int]:
        """How many of ``total`` rows each process takes.

        >>> Team(rank=1, size=3).counts(8), Team(rank=1, size=3).share(8)
        ([3, 3, 2], slice(3, 6, None))
        """
        return [(total + self.size - 1 - rank) // self.size for rank in range(self.size)]

    def share(self, total: int) -> slice:
        """Which of ``total`` rows this process takes."""
        counts = self.counts(total)
        return slice(sum(counts[: self.rank]), sum(counts[: self.rank + 1]))

    def gather(self, rows: Tensor, counts: Sequence[int]) -> Tensor:
        """Every process's rows, in order, for a loss that every process then computes alike."""
        if self.size == 1:
            return rows
        mine = rows.new_zeros(max(counts), *rows.shape[1:])
        mine[: len(rows)] = rows.detach()
        padded = [torch.empty_like(mine) for _ in counts]
        dist.all_gather(padded, mine)
        parts = [part[:count] for part, count in zip(padded, counts, strict=True)]
        # The same values, but with `size` times the gradient, which averaging will divide again.
        parts[self.rank] = parts[self.rank] + self.size * (rows - rows.detach())
        return torch.cat(parts)

    def average_gradients(self, weights: Iterable[Tensor]) -> None:
        """A sparse gradient must name the same rows in every process."""
        if self.size > 1:
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            values = [g._values() if g.is_sparse else g for g in gradients]
            for work in [dist.all_reduce(v.div_(self.size), async_op=True) for v in values]:
                work.wait()

    def copy_from_first(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors if self.size > 1 else ():
            dist.broadcast(tensor.detach(), 0)

    def from_first(self, function: Callable[[], T]) -> T:
        """Call ``function`` in the first process, and give its result, or its error, to all."""
        if self.size == 1:
            return function()
        outcome: list[Any] = [None, None]
        if self.is_first:
            try:
                outcome[0] = function()
            except Exception as error:
                outcome[1] = error
        dist.broadcast_object_list(outcome, 0, _host_group(dist.group.WORLD))
        if outcome[1] is not None:
            raise outcome[1]
        return outcome[0]

    def read_from_first(self, path: Path) -> Iterator[bytes]:
        """The blocks of a file that only the first process need be able to see."""
        with open(path if self.is_first else os.devnull, "rb") as file:
            while block := self.from_first(lambda: file.read(2**26)):
                yield block

    def from_each(self, value: T) -> list[T]:
        """Every process's ``value``, in order."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value, _host_group(dist.group.WORLD))
        return values

    def check_same(self, value: str, what: str) -> None:
        if len(set(self.from_each(value))) > 1:
            raise ValueError(
                f"The processes were not all given the same {what}. Make the same call in each, "
                "with all the data in the same order; semtut shares the work out itself."
            )


ALONE = Team()


def join_team(device: str | torch.device | None) -> tuple[Team, torch.device]:
    """Connect to any other processes that a launcher started, and choose this one's device."""
    chosen = choose_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not dist.is_initialized():
        if chosen.type == "mps":
            raise ValueError(
                "Apple's GPU cannot be shared. Start one process, or use device='cpu'."
            )
        from accelerate import PartialState  # slow to import

        atexit.register(PartialState(cpu=chosen.type == "cpu").destroy_process_group)
    return Team.current(), chosen


@cache
def _host_group(world: Any) -> Any:
    """Messages go from host to host, so that no device waits for one, and may take hours."""
    return dist.new_group(backend="gloo", timeout=timedelta(days=7))
