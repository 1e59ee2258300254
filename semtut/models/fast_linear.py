"""Large float32 matrix products on a CPU, computed as convolutions of width one.

The numbers are the same, to rounding. But torch gives a product to MKL and a convolution to oneDNN,
and on an AMD processor only the second uses AVX-512. Elsewhere this gains nothing, and is not used.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_MIN_INPUT = 2**15  # numbers; with fewer, setting a convolution up costs more than it saves


def pays_on_this_processor() -> bool:
    features = torch.cpu.get_capabilities()
    return "AMD" in str(features.get("cpu_name")) and bool(features.get("avx512_f"))


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """``input @ weight.T + bias``, as ``torch.nn.functional.linear`` gives it."""
    is_plain = input.is_cpu and type(weight) in (Tensor, nn.Parameter) and weight.ndim == 2
    is_large = input.numel() >= _MIN_INPUT and weight.numel() > 0
    if not (is_plain and is_large and input.dtype == weight.dtype == torch.float32):
        return F.linear(input, weight, bias)
    image = input.reshape(1, -1, 1, input.shape[-1]).permute(0, 3, 1, 2)  # a pixel for each row
    result = F.conv2d(image, weight[:, :, None, None], bias)
    return result.permute(0, 2, 3, 1).reshape(*input.shape[:-1], len(weight))


class FastLinearLayers(TorchFunctionMode):
    """Inside this block, any model's linear layers go through :func:`linear`."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is F.linear:
            func = linear
        return func(*args, **kwargs or {})
