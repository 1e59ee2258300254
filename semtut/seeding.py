"""Random numbers that repeat, and that leave the caller's own as they were."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

_CPU = torch.device("cpu")


@contextmanager
def seeded(seed: int, device: torch.device = _CPU) -> Iterator[None]:
    """Seed the CPU and ``device`` inside the block."""
    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        reseed(seed, device)
        yield


def reseed(seed: int, device: torch.device) -> None:
    """``torch.manual_seed`` would visit every device of every kind, which is slow."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        is_one_of_several = torch.accelerator.device_count() > 1
        with torch.accelerator.device_index(device.index if is_one_of_several else None):
            torch.get_device_module(device).manual_seed(seed)
