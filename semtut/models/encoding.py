"""Run any encoder on many texts, in the way that is fastest on its device."""

from contextlib import nullcontext, suppress
from typing import Any, Protocol

import torch
from torch import Tensor

from semtut.products import FastLinearLayers

_USUAL_BATCH, _LARGEST_BATCH, _CHARACTERS_AT_ONCE = 32, 1024, 2**16


class Encoder(Protocol):
    """A semtut model or a ``SentenceTransformer``."""

    def encode(self, *arguments: Any, **options: Any) -> Any: ...
    def encode_query(self, *arguments: Any, **options: Any) -> Any: ...
    def encode_document(self, *arguments: Any, **options: Any) -> Any: ...


def encode(model: Any, texts: list[str], method: str = "encode", **options: Any) -> Tensor:
    """The vectors that ``method`` gives, on the model's device."""
    options |= {"convert_to_tensor": True, "show_progress_bar": False}
    run = getattr(model, method)
    if not hasattr(model, "preprocess"):  # a tower, which sizes its own batches
        return torch.as_tensor(run(texts, **options))
    if model.device.type == "cpu":
        with FastLinearLayers() if len(texts) > 1 else nullcontext():
            return run(texts, **options)

    # The usual batch of short texts would leave an accelerator almost idle.
    longest = max(map(len, texts)) + len(options.get("prompt") or "") + 8
    size = min(_CHARACTERS_AT_ONCE // longest, _LARGEST_BATCH)
    while size > _USUAL_BATCH:
        with suppress(torch.OutOfMemoryError):
            return run(texts, batch_size=size, **options)
        size //= 2
    return run(texts, batch_size=_USUAL_BATCH, **options)
