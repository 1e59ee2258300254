"""Tokenise a corpus once for a sentence-transformers model, and serve it with little padding."""

import math
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from semtut.data.ragged import Ragged

Features = dict[str, Any]
_CHUNK = 512
# What one more call of the model costs, in tokens of padding.
_CPU_CALL_COST = 96
_ACCELERATOR_CALL_COST = 8192


def length_groups(lengths: np.ndarray, call_cost: int) -> list[np.ndarray]:
    """Split a batch's positions into groups of similar length, each to be padded on its own.

    The batch itself must stay a random sample, since the losses compare its texts with each other.
    A group is cut in two wherever that saves more padding than one more call of the model costs.

    >>> import numpy as np
    >>> from semtut.distillation.tokens import length_groups
    >>> [group.tolist() for group in length_groups(np.array([5, 90, 6, 5]), call_cost=20)]
    [[0, 3, 2], [1]]
    """

    def split(group: np.ndarray) -> list[np.ndarray]:
        # The padding saved by a cut after each text, since the texts up to it then end with it.
        saved = np.arange(1, len(group) + 1) * (lengths[group[-1]] - lengths[group])
        if saved.max() <= call_cost:
            return [group]
        cut = saved.argmax() + 1
        return split(group[:cut]) + split(group[cut:])

    return split(np.argsort(lengths, kind="stable"))


class Tokens:
    """The features that ``model.preprocess`` gives for any subset of ``texts``.

    Transformers and static embeddings are tokenised once. The few other kinds of input module
    have no common layout, and are asked again for each batch.
    """

    def __init__(
        self, model: SentenceTransformer, texts: list[str], prompt: str = "", role: str = "document"
    ) -> None:
        self._model = model
        self._texts = texts
        self._prompt = prompt
        self._role = role
        self._call_cost = _CPU_CALL_COST if model.device.type == "cpu" else _ACCELERATOR_CALL_COST

        # A sample shows which features have a value for each token, and which are the same for all.
        sample = self._preprocess(texts[:2])
        self._packed = "offsets" in sample  # as a static embedding's are
        per_token = [key for key, value in sample.items() if _is_per_token(value, sample)]
        self._shared = {key: sample[key] for key in sample if key not in (*per_token, "offsets")}
        self._columns: dict[str, Ragged] = {}
        if "input_ids" in per_token and not any(map(_varies, self._shared.values())):
            starts = range(0, len(texts), _CHUNK)
            chunks = [self._unpadded(texts[start : start + _CHUNK], per_token) for start in starts]
            for key in per_token:
                self._columns[key] = Ragged.concatenate([chunk[key] for chunk in chunks])

    def count_reaching(self, limit: float) -> int:
        """How many texts have at least ``limit`` tokens."""
        if not self._columns:
            return 0
        return int((self._columns["input_ids"].lengths >= limit).sum())

    def groups(self, rows: np.ndarray, max_size: int) -> tuple[list[Features], np.ndarray]:
        """Features for each call of the model, and the rows in the order that they come out.

        A call has at most ``max_size`` texts, unless the model is a static one, which is small.
        """
        if not self._columns:
            parts = _limit_sizes(max_size, [rows])
            return [self._preprocess([self._texts[row] for row in part]) for part in parts], rows
        ids = self._columns["input_ids"].take(rows)
        if self._packed:
            offsets = torch.from_numpy(ids.offsets[:-1])
            packed = {"input_ids": torch.from_numpy(ids.values).long(), "offsets": offsets}
            return [self._shared | packed], rows
        parts = _limit_sizes(
            max_size, [rows[g] for g in length_groups(ids.lengths, self._call_cost)]
        )
        return [self._padded(part) for part in parts], np.concatenate(parts)

    def _preprocess(self, texts: list[str]) -> Features:
        return dict(self._model.preprocess(texts, prompt=self._prompt or None, task=self._role))

    def _unpadded(self, texts: list[str], keys: list[str]) -> dict[str, Ragged]:
        features = self._preprocess(texts)
        if self._packed:
            ids = features["input_ids"].int().numpy()
            return {"input_ids": Ragged(ids, np.append(features["offsets"].numpy(), len(ids)))}
        real = features["attention_mask"].bool()
        lengths = real.sum(1).numpy()
        return {k: Ragged.from_lengths(features[k][real].int().numpy(), lengths) for k in keys}

    def _padded(self, rows: np.ndarray) -> Features:
        tokenizer = self._model.tokenizer
        left = getattr(tokenizer, "padding_side", "right") == "left"
        fills = {"input_ids": getattr(tokenizer, "pad_token_id", None) or 0}
        return self._shared | {
            key: torch.from_numpy(column.take(rows).padded(fills.get(key, 0), left))
            for key, column in self._columns.items()
        }


def _limit_sizes(max_size: int, groups: list[np.ndarray]) -> list[np.ndarray]:
    parts = []
    for group in groups:
        parts += np.array_split(group, math.ceil(len(group) / max_size))
    return parts


def _varies(value: object) -> bool:
    return isinstance(value, torch.Tensor | list)


def _is_per_token(value: object, features: Features) -> bool:
    if "offsets" in features:
        return value is features.get("input_ids")
    mask = features.get("attention_mask")
    return mask is not None and isinstance(value, torch.Tensor) and value.shape == mask.shape
