"""A CDSSM-family model: raw text in, unit vectors out."""

import json
import math
from bisect import bisect
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from tqdm.auto import tqdm

from semtut.checks import check_count, check_positive
from semtut.data.texts import as_texts
from semtut.devices import large_empty
from semtut.hashing.batches import pack
from semtut.hashing.vocabulary import WordHasher
from semtut.losses.cosines import cosine_matrix, unit
from semtut.models.architecture import Architecture
from semtut.models.tower import Tower
from semtut.storage import StrPath, new_folder, read_manifest, write_manifest

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

Role = Literal["query", "document"]
Texts = str | Iterable[str]
_WEIGHTS, _VOCABULARY = "model.safetensors", "vocabulary.json"
_CHARACTERS_AT_ONCE = 2**19


class CDSSM(nn.Module):
    """A word hasher and its towers, with the encoding methods of sentence-transformers.

    Texts may be of any length; none is cut. A text with no known n-gram has the same vector as the
    empty text, which in a model without biases is zero, so that its cosine with anything is zero.

    Args:
        ngrams: the vocabulary, such as ``WordHasher.fit(texts).ngrams``.
        architecture: the model's shape; by default the paper's.
        gamma: the sharpness of the softmax in training.

    >>> model = CDSSM(WordHasher.fit(["a small dog"]).ngrams)
    >>> queries, document = model.encode_query(["dog", "dogs"]), model.encode_document("a dog")
    >>> queries.shape, model.similarity(queries, document).shape
    ((2, 128), torch.Size([2, 1]))
    >>> model.encode("a dog", truncate_dim=16).shape
    (16,)
    >>> model.to_sentence_transformer().encode("a dog").shape
    (128,)
    >>> model.save("dogs")
    """

    def __init__(
        self, ngrams: Iterable[str], architecture: Architecture | None = None, gamma: float = 10.0
    ) -> None:
        super().__init__()
        check_positive("gamma", gamma)
        self.architecture = a = architecture or Architecture()
        self.hasher = WordHasher(list(ngrams), a.ngram_sizes, a.whole_words, a.repair)
        towers = [Tower(a, len(self.hasher)) for _ in range(1 if a.shared else 2)]
        self.towers = nn.ModuleList(towers)
        self.log_gamma = nn.Parameter(torch.tensor(math.log(gamma)), requires_grad=False)

    @property
    def gamma(self) -> float:
        """The softmax's sharpness. It is stored as a logarithm, so learning keeps it positive."""
        return self.log_gamma.exp().item()

    @property
    def device(self) -> torch.device:
        return self.log_gamma.device

    def tower(self, role: Role) -> Tower:
        """The tower for ``"query"`` or ``"document"``."""
        return cast(Tower, self.towers[{"query": 0, "document": -1}[role]])

    def forward(self, texts: Iterable[str], role: Role = "document") -> Tensor:
        """One batch's vectors y, before they are scaled to length one."""
        return self.tower(role)(pack(texts, self.hasher, self.device))

    def encode(
        self,
        texts: Texts,
        *,
        role: Role = "document",
        convert_to_tensor: bool = False,
        truncate_dim: int | None = None,
        normalize_embeddings: bool = True,
        batch_size: int | None = None,
        show_progress_bar: bool | None = False,
    ) -> Any:
        """Unit vectors: ``[n, L]`` for a list of texts, ``[L]`` for one string.

        ``truncate_dim`` keeps only the first so many numbers, which chooses a short-vector head.
        The result is a NumPy array unless ``convert_to_tensor`` is set. Batches are sized by the
        amount of text, and hold at most ``batch_size`` texts if that is given.
        """
        batch = [texts] if isinstance(texts, str) else as_texts(texts)
        for name, count in (("batch_size", batch_size), ("truncate_dim", truncate_dim)):
            if count is not None:
                check_count(name, count)
        width = min(truncate_dim or math.inf, self.architecture.output_width)
        device = self.device if convert_to_tensor else "cpu"
        vectors = large_empty(len(batch), int(width), device)
        with torch.no_grad():
            for part in _batches(batch, batch_size, bool(show_progress_bar)):
                found = self(batch[part], role)[:, :truncate_dim]
                vectors[part] = unit(found) if normalize_embeddings else found
        vectors = vectors[0] if isinstance(texts, str) else vectors
        return vectors if convert_to_tensor else vectors.numpy()

    def encode_query(self, texts: Texts, **options: Any) -> Any:
        """:meth:`encode` through the query tower."""
        return self.encode(texts, role="query", **options)

    def encode_document(self, texts: Texts, **options: Any) -> Any:
        """:meth:`encode` through the document tower."""
        return self.encode(texts, role="document", **options)

    def similarity(self, first: np.ndarray | Tensor, second: np.ndarray | Tensor) -> Tensor:
        """Equation 4: the cosine of each vector in ``first`` with each in ``second``."""
        return cosine_matrix(*(torch.atleast_2d(torch.as_tensor(v)) for v in (first, second)))

    def to_sentence_transformer(self) -> "SentenceTransformer":
        """This model, with the same weights, for sentence-transformers' evaluators and trainer."""
        from semtut.models.adapter import adapt  # sentence-transformers takes seconds to import

        return adapt(self)

    def round_tables(self) -> None:
        """Round the tables to values that 16 bits can hold, so that they save at half the size."""
        for tower in self.towers:
            tower.get_parameter("table").data.copy_(tower.get_parameter("table").half())

    def save(self, out: StrPath, overwrite: bool = False) -> None:
        """Save as safetensors and JSON, for :func:`semtut.load`."""
        with new_folder(out, overwrite) as folder:
            self.write(folder)

    def write(self, folder: Path) -> None:
        """Write the model's files into an existing folder."""
        save_file({name: _compact(w) for name, w in self.state_dict().items()}, folder / _WEIGHTS)
        (folder / _VOCABULARY).write_text(json.dumps(self.hasher.ngrams), encoding="utf-8")
        write_manifest(folder, "cdssm", architecture=asdict(self.architecture))

    @classmethod
    def read(cls, folder: Path) -> "CDSSM":
        """Read what :meth:`write` wrote."""
        manifest = read_manifest(folder)
        try:
            ngrams = json.loads((folder / _VOCABULARY).read_bytes())
            with torch.device("meta"):
                model = cls(ngrams, Architecture(**manifest["architecture"]))
            model.load_state_dict(load_file(folder / _WEIGHTS), assign=True)
        except (FileNotFoundError, KeyError, RuntimeError, SafetensorError, ValueError) as error:
            raise ValueError(f"The model in {folder} is incomplete or damaged: {error}") from error
        return model.float()


def _compact(weight: Tensor) -> Tensor:
    """The weight in 16 bits, if that loses nothing."""
    half = weight.half()
    return half if torch.equal(half.float(), weight) else weight


def _batches(texts: list[str], most: int | None, progress: bool) -> Iterator[slice]:
    """Slices that each hold a bounded amount of text."""
    ends = list(accumulate(len(text) + 16 for text in texts))  # an empty text has a vector too
    start = 0
    with tqdm(total=len(texts), desc="Encoding", unit="text") if progress else nullcontext() as bar:
        while start < len(texts):
            stop = min(
                bisect(ends, ends[start] + _CHARACTERS_AT_ONCE), start + (most or len(texts))
            )
            yield slice(start, stop)
            if bar is not None:
                bar.update(stop - start)
            start = stop
