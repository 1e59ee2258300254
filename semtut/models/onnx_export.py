"""A tower as an ONNX graph. It needs the ``onnx`` extra."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from semtut.data.texts import as_texts
from semtut.hashing.words import Corpus
from semtut.losses.cosines import unit
from semtut.models.cdssm import CDSSM, Role
from semtut.models.tower import Tower
from semtut.storage import StrPath, writing


def onnx_inputs(model: CDSSM, texts: Iterable[str]) -> dict[str, np.ndarray]:
    """The two inputs of an exported model, for some texts. In both, -1 is padding.

    ``ngrams`` is ``[distinct words, n-grams]``, and ``words`` is ``[texts, words]`` of rows of it.

    >>> onnx_inputs(CDSSM(["#a#", "#b#"]), ["b a b", "a"])["words"].tolist()
    [[0, 1, 0, -1], [1, -1, -1, -1]]
    """
    corpus = Corpus.of(as_texts(texts))
    ngrams, words = model.hasher.hash([*corpus.words, ""]), corpus.texts
    # The spare word and the spare column keep every dimension above zero.
    padded = (np.pad(r.padded(-1), [(0, 0), (0, 1)], constant_values=-1) for r in (ngrams, words))
    return dict(zip(["ngrams", "words"], padded, strict=True))


def export_onnx(
    model: CDSSM, path: StrPath, role: Role = "document", overwrite: bool = False
) -> None:
    """Write one tower as an ONNX file, which maps :func:`onnx_inputs` to unit ``vectors``.

    >>> import onnxruntime
    >>> model = CDSSM(["#a#", "#b#"])
    >>> export_onnx(model, "tower.onnx")
    >>> session = onnxruntime.InferenceSession("tower.onnx")
    >>> session.run(["vectors"], onnx_inputs(model, ["a b"]))[0].shape
    (1, 128)
    """
    if not isinstance(model, CDSSM):
        raise TypeError(
            "Only a CDSSM-family model is exported here; sentence-transformers has backend='onnx'."
        )
    path = Path(path).expanduser()
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Pass overwrite=True (--overwrite) to replace it.")
    example = {k: torch.from_numpy(v) for k, v in onnx_inputs(model, ["a b c", "d"]).items()}
    example["ngrams"] = F.pad(example["ngrams"], (0, 1), value=-1)  # a size of 1 would be fixed
    free = torch.export.Dim.DYNAMIC
    with _quiet_exporter():
        program: Any = torch.onnx.export(
            _PaddedTower(copy.deepcopy(model.tower(role)).cpu()).eval(),
            tuple(example.values()),
            input_names=list(example),
            output_names=["vectors"],
            dynamic_shapes=({0: free, 1: free},) * 2,
            verbose=False,
        )
    with writing(path), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        program.save(Path(scratch, path.name), external_data=False)
        Path(scratch, path.name).replace(path)


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """The exporter warns about its own internals, and about torchvision not being installed."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            yield
    finally:
        logger.setLevel(level)


class _PaddedTower(nn.Module):
    """A tower on rectangles. ONNX has no operation on bags, and would run a loop for each."""

    def __init__(self, tower: Tower) -> None:
        super().__init__()
        self.tower = tower

    def forward(self, ngrams: Tensor, words: Tensor) -> Tensor:
        tower, shape = self.tower, self.tower.architecture
        real = (words >= 0)[:, :, None]
        sums = (F.embedding(ngrams.clamp(min=0), tower.table) * (ngrams >= 0)[:, :, None]).sum(1)
        slots = F.pad(
            F.embedding(words.clamp(min=0), sums) * real, (0, 0, *[shape.window // 2] * 2)
        )
        length = words.shape[1]
        h: Any = sum(s[:, i : i + length] for i, s in enumerate(slots.chunk(shape.window, dim=2)))
        h = h if tower.bias is None else h + tower.bias
        h = torch.tanh(h) if shape.tanh else h
        if shape.pooling == "max":
            v = torch.where(real.any(1), torch.where(real, h, -torch.inf).amax(1), 0.0)
        else:
            v = (h * real).sum(1) / real.sum(1).clamp(min=1)
        return unit(tower.finish(v))
