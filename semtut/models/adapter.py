"""A CDSSM as a sentence-transformers module."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import InputModule

from semtut.losses.cosines import normalize
from semtut.models.cdssm import CDSSM, with_prompt
from semtut.models.transformer import set_prompts

_HUB_OPTIONS = ("token", "cache_folder", "revision", "local_files_only")


@dataclass(frozen=True)
class _Inputs:
    """A batch's texts, in a form that the trainer and its losses pass on untouched."""

    texts: list[str]
    task: str | None


class CDSSMModule(InputModule):
    """Sends ``encode_query`` through the query tower, and everything else through the other."""

    max_seq_length = math.inf

    def __init__(self, model: CDSSM) -> None:
        super().__init__()
        self.model = model

    def preprocess(self, inputs: Sequence[Any], prompt: str | None = None, **kwargs: Any) -> dict:
        # Cached losses cut every tensor into mini-batches by its rows, which packed ids do not
        # have. So the only tensor is the texts' numbers, under the name that the trainer seeks.
        texts = with_prompt(prompt or "", list(inputs))
        return {"input_ids": torch.arange(len(texts)), "inputs": _Inputs(texts, kwargs.get("task"))}

    def forward(self, features: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        inputs = features["inputs"]
        if self.training and inputs.task is None and not self.model.architecture.shared:
            raise ValueError(
                "This model has a tower for queries and one for documents, and only the second "
                "would be trained. Give the trainer each column's role, as in "
                "router_mapping={'question': 'query', 'answer': 'document'}."
            )
        texts = [inputs.texts[row] for row in features["input_ids"].tolist()]
        vectors = self.model(texts, "query" if inputs.task == "query" else "document")
        return features | {"sentence_embedding": normalize(vectors)}

    def get_embedding_dimension(self) -> int:
        return self.model.architecture.output_width

    def save(self, output_path: str, *args: Any, **kwargs: Any) -> None:
        self.model.write(Path(output_path))

    @classmethod
    def load(cls, model_name_or_path: str, subfolder: str = "", *args: Any, **kwargs: Any) -> Any:
        options = {name: kwargs[name] for name in _HUB_OPTIONS if name in kwargs}
        folder = cls.load_dir_path(model_name_or_path, subfolder, **options)
        return cls(CDSSM.read(Path(str(folder))))


def adapt(model: CDSSM) -> SentenceTransformer:
    adapted = SentenceTransformer(modules=[CDSSMModule(model)], device=str(model.device))
    set_prompts(adapted, model.prompts)
    return adapted
