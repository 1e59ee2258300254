"""Run a torch model on many texts, and search with it, in the way that is fastest on its device."""

from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import torch
from torch import Tensor

from semtut.devices import is_out_of_memory
from semtut.formats.storage import StrPath
from semtut.models.fast_linear import FastLinearLayers, pays_on_this_processor
from semtut.models.loading import Model, load
from semtut.retrieval.dense import DenseScorer, similarity_name

_USUAL_BATCH = 32
_MAX_BATCH = 1024
_CHARACTERS_AT_ONCE = 2**16
_MAX_DOCUMENTS_FOR_TORCH = 16_384


def encode(model: Model, texts: list[str], method: str = "encode", **options: Any) -> Tensor:
    """The vectors that a tower's or a transformer's ``method`` gives, on the model's device."""
    options |= {"convert_to_tensor": True, "show_progress_bar": False}
    run = getattr(model, method)
    is_sentence_transformer = hasattr(model, "preprocess")  # asked so as not to import the library
    if not is_sentence_transformer:  # a tower sizes its own batches
        return torch.as_tensor(run(texts, **options))
    if model.device.type == "cpu":
        if len(texts) == 1 or not pays_on_this_processor():
            return run(texts, **options)
        with FastLinearLayers():
            return run(texts, **options)

    # The usual batch of short texts would leave an accelerator almost idle.
    longest = max(map(len, texts)) + len(options.get("prompt") or "") + 8
    batch_size = min(_CHARACTERS_AT_ONCE // longest, _MAX_BATCH)
    while batch_size > _USUAL_BATCH:
        try:
            return run(texts, batch_size=batch_size, **options)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        batch_size //= 2
    return run(texts, batch_size=_USUAL_BATCH, **options)


class TorchEncoder:
    """A torch model as search wants it: it gives NumPy arrays, and names its own scorer."""

    def __init__(self, model: "Model | StrPath") -> None:
        self.model = load(model) if isinstance(model, str | PathLike) else model
        self.device = torch.device(getattr(self.model, "device", "cpu"))
        self.similarity_fn_name = similarity_name(self.model)
        self.scorer_class = DenseScorer
        if self.similarity_fn_name in ("cosine", "dot"):
            self.scorer_class = CPUScorer if self.device.type == "cpu" else DeviceScorer

    def encode(self, texts: list[str], **options: str) -> np.ndarray:
        return encode(self.model, texts, "encode", **options).float().numpy(force=True)

    def encode_query(self, texts: list[str], **options: str) -> np.ndarray:
        return encode(self.model, texts, "encode_query", **options).float().numpy(force=True)

    def encode_document(self, texts: list[str], **options: str) -> np.ndarray:
        return encode(self.model, texts, "encode_document", **options).float().numpy(force=True)


class CPUScorer(DenseScorer):
    """Leaves a small product to torch, whose threads are still awake from encoding the queries.

    NumPy's own threads would have to fight them for the cores.
    """

    def _compare(self, queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
        if len(documents) > _MAX_DOCUMENTS_FOR_TORCH:
            return super()._compare(queries, documents)
        return (torch.from_numpy(queries) @ torch.from_numpy(documents).T).numpy()


class DeviceScorer(DenseScorer):
    """Keeps a copy of the documents' vectors on the model's accelerator, and multiplies there."""

    encoder: TorchEncoder

    @cached_property
    def device_vectors(self) -> Tensor:
        return torch.as_tensor(self.vectors, device=self.encoder.device)

    def scores(self, queries: list[str]) -> np.ndarray:
        return self._products(queries).numpy(force=True)

    def best(self, queries: list[str], k: int) -> tuple[np.ndarray, np.ndarray]:
        scores, rows = self._products(queries).topk(min(k, self.size))
        return rows.numpy(force=True), scores.numpy(force=True)

    def _products(self, queries: list[str]) -> Tensor:
        query_vectors = torch.as_tensor(self.encode_queries(queries), device=self.encoder.device)
        return query_vectors @ self.device_vectors.T  # [queries, documents]
