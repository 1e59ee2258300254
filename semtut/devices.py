"""Where to compute, and in what precision."""

import os

import numpy as np
import torch
from torch import Tensor


def choose_device(device: str | torch.device | None) -> torch.device:
    """The device asked for, checked; or else the best one present.

    Where a launcher has started several processes, each has its own GPU.
    """
    if device is None:
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        found = torch.device(device)
        if found.type != "cpu" and found.index is None and "LOCAL_RANK" in os.environ:
            count = max(torch.accelerator.device_count(), 1)
            found = torch.device(found.type, int(os.environ["LOCAL_RANK"]) % count)
        return torch.empty(0, device=found).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"Cannot use device {device!r}: {str(error).splitlines()[0]}") from error


def has_bfloat16(device: torch.device) -> bool:
    """Whether ``device`` multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type == "cpu":
        features = torch.cpu.get_capabilities()
        return bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return False


def large_empty(rows: int, columns: int, device: torch.device | str) -> Tensor:
    """An unfilled float32 matrix. NumPy asks Linux for huge pages, which fill far sooner."""
    if torch.device(device).type == "cpu":
        return torch.from_numpy(np.empty((rows, columns), np.float32))
    return torch.empty(rows, columns, device=device)
